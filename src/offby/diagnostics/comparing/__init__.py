"""Models against each other and against limits: verdicts, rankings and gates."""
