-- For a search that names a period, such as "last week".
CREATE INDEX passages_by_time ON passages (scope, time) WHERE time NOTNULL;
