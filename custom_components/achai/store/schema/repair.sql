-- Run on a salvaged database, at the latest version and with its triggers off. It restores the
-- rules between tables that foreign keys do not state. A migration that adds one adds it here too.

-- Chats: link each message to the one that now comes before it.
CREATE TEMP TABLE broken AS
    SELECT chat_id AS id FROM messages WHERE parent NOT IN (SELECT id FROM messages)
    UNION SELECT id FROM chats WHERE head NOT IN (SELECT id FROM messages);
DELETE FROM messages WHERE chat_id IN broken AND (chat_id, turn) NOT IN (
    SELECT chat_id, turn FROM messages WHERE role = 'user');
UPDATE messages AS m SET parent = (
    SELECT max(id) FROM messages
    WHERE chat_id = m.chat_id AND id < m.id AND (turn >= 0 OR turn = m.turn)
) WHERE parent NOT IN (SELECT id FROM messages);
UPDATE chats SET head = (SELECT max(id) FROM messages WHERE chat_id = chats.id AND turn >= 0)
    WHERE id IN broken;
-- A call may have lost its result, which no provider accepts. So the model starts afresh.
INSERT INTO checkpoints (chat_id, time, method, summary, summarised, first_turn, pruned_turn,
    pruned_index, tokens_before, tokens_after)
    SELECT id, updated, 'drop', '', turns, turns, 0, 0, 0, 0 FROM chats WHERE id IN broken;
DROP TABLE broken;

-- Nothing is approved on the word of a damaged file.
UPDATE receipts SET status = 'expired' WHERE status = 'waiting';
DELETE FROM approvals WHERE receipt_id NOT IN (SELECT id FROM receipts);

-- A memory without its text, or a text without its owner, could be neither shown nor forgotten.
DELETE FROM memories WHERE passage_id NOT IN (SELECT id FROM passages);
DELETE FROM passages
    WHERE id NOT IN (SELECT passage_id FROM memories UNION SELECT passage_id FROM chunks);
INSERT INTO search_state (erased) SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM search_state);

DELETE FROM sightings WHERE message_id NOT IN (SELECT id FROM messages)
    OR key NOT IN (SELECT key FROM sentences);
UPDATE sentences SET (times, alone) = (
    SELECT count(offer), ifnull(sum(alone), 0) FROM sightings WHERE key = sentences.key);

-- The indexes that are filled in the background. That of the chats' words starts again.
UPDATE receipts SET filed = 1 WHERE filed IS NOT 1;
DELETE FROM chat_words_queue;
DELETE FROM chat_words_state;
INSERT INTO chat_words_state VALUES (0);
