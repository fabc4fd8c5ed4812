"""The kinds of answer that are compared whole. Only a code fence may stand around the reply."""
