-- A row has the id of the record that it indexes. No trigger adds one: `catch_up` does.
CREATE VIRTUAL TABLE search_artifacts USING fts5 (text, marks, tokenize = 'trigram', columnsize = 0);
CREATE VIRTUAL TABLE search_messages USING fts5 (text, marks, tokenize = 'trigram', columnsize = 0);
CREATE VIRTUAL TABLE search_turns USING fts5 (text, marks, tokenize = 'trigram', columnsize = 0);

CREATE TRIGGER search_artifact_deleted AFTER DELETE ON artifacts BEGIN
    DELETE FROM search_artifacts WHERE rowid = old.id;
END;
CREATE TRIGGER search_message_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM search_messages WHERE rowid = old.seq;
END;
CREATE TRIGGER search_turn_deleted AFTER DELETE ON turns BEGIN
    DELETE FROM search_turns WHERE rowid = old.id;
END;
