"""What can be measured and judged: experiments, papers, and the register of both."""
