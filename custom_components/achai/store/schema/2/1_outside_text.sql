-- Whether a summary was made from turns that had outside text in them.
ALTER TABLE checkpoints ADD COLUMN outside INTEGER NOT NULL DEFAULT 0;

-- Version 1 did not record outside text. Mark each turn from the first in its chat that had an
-- attachment, or a result of a tool that is not known to return the home's own words only.
CREATE TEMP TABLE first_outside AS
SELECT chat_id, min(request_start) AS message_id FROM (
    SELECT chat_id, role, data, min(id) OVER (PARTITION BY chat_id, turn) AS request_start
    FROM messages
)
WHERE json_valid(data) AND (
    (role = 'user' AND json_array_length(data, '$.attachments') > 0)
    OR (role = 'tool' AND substr(data ->> 'tool', 1, instr(data ->> 'tool', '__') - 1) NOT IN (
        'intent', 'homeassistant', 'home', 'light', 'climate', 'fan', 'humidifier', 'vacuum',
        'lawn_mower', 'media_player', 'iot', 'memory', 'math', 'tools', 'time', 'history',
        'statistics', 'weather', 'number'
    ))
)
GROUP BY chat_id;

-- These triggers take any update for an edit of the words, and delete copies of them.
DROP TRIGGER message_edited;
DROP TRIGGER copies_of_edited;
UPDATE messages SET data = json_set(data, '$.outside', json('true')) FROM first_outside
WHERE messages.chat_id = first_outside.chat_id AND messages.id >= first_outside.message_id
    AND role = 'user' AND json_valid(data);
UPDATE checkpoints SET outside = 1 WHERE summary != '' AND EXISTS (
    SELECT 1 FROM first_outside JOIN messages ON messages.id = message_id
    WHERE first_outside.chat_id = checkpoints.chat_id AND turn < summarised
);
CREATE TRIGGER message_edited AFTER UPDATE ON messages BEGIN
    UPDATE chats SET edits = edits + 1 WHERE id = new.chat_id;
END;
CREATE TRIGGER copies_of_edited AFTER UPDATE OF text, data ON messages BEGIN
    DELETE FROM sent WHERE chat_id = old.chat_id;
    DELETE FROM sightings WHERE chat_id = old.chat_id AND turn = old.turn;
END;
DROP TABLE first_outside;
