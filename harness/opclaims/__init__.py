"""The measurement harness. Data flows one way: stimuli, engine, analysis, experiments, results, report."""
