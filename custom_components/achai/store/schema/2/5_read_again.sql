-- Version 1 indexed hidden text and mislabelled tables, so such files are queued to be read again.
-- The queue is in the order of `pending`: new documents first, then these, and the slow PDFs last.
-- An uploaded workbook was not kept. It is queued only so that a repair asks for it.
UPDATE documents
SET pending = iif(path LIKE '%.pdf', 'again-pdf-', 'again-') || source, error = 'null'
WHERE source IS NOT NULL AND pending IS NULL AND (
    path LIKE '%.xl__' OR path LIKE '%.doc_' OR path LIKE '%.dot_'
    OR path LIKE '%.pp__' OR path LIKE '%.pot_' OR path LIKE '%.pdf'
    OR path LIKE '%.htm' OR path LIKE '%.html' OR path LIKE '%.xhtml'
    OR path LIKE '%.csv' OR path LIKE '%.tsv'
    OR (path IS NULL AND title LIKE '%.xls_')
);
INSERT OR REPLACE INTO drafts (document_id) SELECT id FROM documents WHERE pending LIKE 'again-%';
