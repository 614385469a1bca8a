"""The papers that come with opclaims. They load as any other does, by entry point."""
