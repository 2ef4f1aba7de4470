"""The orchestrator: takes patches in, schedules their stages and gives the verdicts."""
