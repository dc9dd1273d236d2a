-- The version of search/terms.py that the keyword index follows. While stored passages are being
-- brought up to it, `reindexed` is the id of the last one done.
ALTER TABLE search_state ADD COLUMN terms_version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE search_state ADD COLUMN reindexed INTEGER;
