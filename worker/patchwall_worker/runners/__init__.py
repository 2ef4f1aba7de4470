"""What talks to a test runner and reads its report. Nothing here knows a language's files."""
