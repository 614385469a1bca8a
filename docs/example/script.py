from opclaims.results.study import Study
from opclaims.stimuli.domains import grid_domain

table = Study("HuggingFaceTB/SmolLM2-135M-Instruct").table("swap", grid_domain("elements.csv"))
print(table.summary["contrast"], table.rows.head(), sep="\n")
