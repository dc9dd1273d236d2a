-- Version 1 named a trace's reflex by its Python module.
-- The trigger takes any update for an edit of the words, so put the counts back afterwards.
CREATE TEMP TABLE edits_before AS SELECT id, edits FROM chats;
UPDATE messages SET trace = json_set(trace, '$.reflex', names.column2)
FROM (VALUES
    ('skills.chosen', 'phrase'), ('reflex.parser', 'command'), ('reflex.strict', 'sentence'),
    ('memory.agent_memory', 'memory'), ('schedule.sentences', 'schedule'), ('undo.sentences', 'undo')
) AS names
WHERE json_valid(trace) AND trace ->> 'reflex' = names.column1;
UPDATE chats SET edits = edits_before.edits FROM edits_before WHERE edits_before.id = chats.id;
DROP TABLE edits_before;

CREATE TRIGGER sighting_moved AFTER UPDATE OF turn ON messages BEGIN
    UPDATE sightings SET turn = new.turn WHERE message_id = new.id;
END;
