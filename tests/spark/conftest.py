import pytest

from tests.requirements import find_program
from tests.spark.session import start_local_spark

# Compiling costs more than it saves on tables this small.
SHORT_JOB_SETTINGS = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "2",
}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    find_program("java")
    with start_local_spark(tmp_path_factory.mktemp("spark"), SHORT_JOB_SETTINGS) as session:
        yield session
