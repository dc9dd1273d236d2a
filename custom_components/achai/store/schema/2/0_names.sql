-- A set of passages that is searched as one, such as a person's memory, is a scope.
ALTER TABLE shelves RENAME TO scopes;
ALTER TABLE passages RENAME COLUMN shelf TO scope;
ALTER TABLE passage_sizes RENAME COLUMN shelf TO scope;
ALTER TABLE passage_bits RENAME COLUMN shelf TO scope;
ALTER TABLE passage_queue RENAME COLUMN shelf TO scope;
ALTER TABLE forgotten RENAME COLUMN shelf TO scope;
