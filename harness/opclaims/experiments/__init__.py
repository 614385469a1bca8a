"""One function per experiment: (subject, stimuli, scale) to long-form rows and their summary."""
