"""The care of receipts and of the database."""
