"""One of RCAEval's metric-based methods as an opponent: baro (the default), nsigma, circa or pc_pagerank.

    pip install RCAEval
    stumper solve bench --opponent "baro=python3 rcaeval_opponent.py baro" --save baro.jsonl
"""
import json
import os
import sys
from importlib.metadata import version
from urllib.request import urlopen

import pandas as pd
from RCAEval import e2e

symptom = json.load(sys.stdin)
with urlopen(os.environ["STUMPER_TOOLS_URL"] + "/metrics", data=b"{}") as reply:
    series = json.load(reply)["series"]

# RCAEval takes a row for each moment, and a column named <service>_<metric> for each series.
columns = {f"{one['service']}_{one['metric']}": dict(one["normal"] + one["abnormal"]) for one in series}
service_of = {f"{one['service']}_{one['metric']}": one["service"] for one in series}
table = pd.DataFrame(columns).sort_index().ffill().bfill()
table = table.rename_axis("time").reset_index()

method = getattr(e2e, sys.argv[1] if len(sys.argv) > 1 else "baro")
ranks = method(table, inject_time=symptom["windows"]["abnormal"]["start_ms"], dataset="stumper")["ranks"]
causes = list(dict.fromkeys(service_of[column] for column in ranks if column in service_of))
print(json.dumps({"causes": causes, "version": version("RCAEval")}))
