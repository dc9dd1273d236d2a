-- How an admin settled the call's approval, and who: 'approved:<user id>' or 'denied:<user id>'.
ALTER TABLE receipts ADD COLUMN verdict TEXT;
