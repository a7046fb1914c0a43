"""A local Spark session, for the tests and the benchmark."""

import os
import sys
from contextlib import contextmanager
from unittest import mock


@contextmanager
def start_local_spark(directory, extra_settings=()):
    """Run two cores on the loopback address, without the web UI. A failed task is retried once."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[2,2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.local.dir": str(directory),
        "spark.sql.warehouse.dir": f"{directory}/warehouse",
        **dict(extra_settings),
    }
    with mock.patch.dict(os.environ, PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1"):
        session = SparkSession.builder.config(map=settings).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
