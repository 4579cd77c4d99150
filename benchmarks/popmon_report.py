"""popmon's report on a Parquet file, in popmon's own environment.

    python popmon_report.py TABLE PAGE TIME_COLUMN

Prints the seconds and the CPU seconds from reading the file to writing the page.
"""

import json
import logging
import sys
import time

import pandas as pd
import popmon

path, page, time_column = sys.argv[1:]
logging.disable(logging.INFO)
start = time.perf_counter(), time.process_time()
table = pd.read_parquet(path)
# As in a replay, each day is set beside the days before it. popmon's default is ten of them.
settings = popmon.Settings(time_axis=time_column, reference_type="rolling")
report = popmon.df_stability_report(
    table, settings, time_width="1d", time_offset=str(table[time_column].min().date())
)
report.to_file(page)
print(json.dumps([time.perf_counter() - start[0], time.process_time() - start[1]]))
