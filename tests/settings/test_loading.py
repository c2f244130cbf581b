from pathlib import Path

import pytest

from driftline.errors import SettingsError
from driftline.settings import Settings
from driftline.settings.loading import load_settings
from driftline.settings.reference import settings_page


@pytest.fixture(autouse=True)
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "driftline.toml"


def test_flags_override_variables_which_override_the_file(toml):
    toml.write_text('\ufeff[records]\r\nlabel = "file"\nid = "file"\nprediction = "file"\n', encoding="utf-8")
    variables = {"DRIFTLINE_RECORDS_ID": "variable", "DRIFTLINE_RECORDS__PREDICTION": "variable"}
    records = load_settings(None, {"records.prediction": "flag"}, variables).records
    assert (records.label, records.id, records.prediction) == ("file", "variable", "flag")


def test_a_variable_can_name_the_file_and_the_broker(tmp_path):
    (tmp_path / "other.toml").write_text("limits.classes = 9\n[kafka]")
    settings = load_settings(environment={"DRIFTLINE_CONFIG": "other.toml", "DRIFTLINE_BROKER": "kafka:1"})
    assert (settings.limits.classes, settings.kafka.broker) == (9, "kafka:1")


def test_text_is_read_as_the_settings_type():
    overrides = {
        "records.label": "007",
        "records.ignore": "a, b",
        "records.categories": '["c,d"]',
        "records.streams.orders.numbers": "zip",
        "limits.classes": "12",
    }
    settings = load_settings(None, overrides, {})
    records = settings.records
    assert (records.label, records.ignore, records.categories) == ("007", ("a", "b"), ("c,d",))
    assert (records.streams["orders"].numbers, settings.limits.classes) == (("zip",), 12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[records]\nlable = 'x'", "records.lable in driftline.toml. Did you mean records.label?"),
        ("broker = 'x:1'", "Did you mean kafka.broker?"),
        ("[recrods]", "Unknown setting recrods"),
        ("[records.streams.orders]\nlable = 'x'", "records.streams.orders.lable"),
        ("[limits]\nclasses = 'many'", "limits.classes in driftline.toml"),
        ("[limits]\nclasses = 0", "limits.classes"),
        ("limits = 3", "Bad setting limits"),
        ("[limits", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(toml, content, message):
    toml.write_text(content)
    with pytest.raises(SettingsError) as error:
        load_settings(environment={})
    assert message in str(error.value)


def test_a_missing_file_that_was_asked_for_is_an_error():
    with pytest.raises(SettingsError, match=r"absent\.toml"):
        load_settings(Path("absent.toml"), environment={})


def test_an_unknown_variable_is_named():
    with pytest.raises(SettingsError, match=r"DRIFTLINE_KAFKA_BROKR.*DRIFTLINE_KAFKA_BROKER"):
        load_settings(environment={"DRIFTLINE_KAFKA_BROKR": "x:1"})


def test_variables_that_are_not_settings_are_left_alone():
    variables = {
        "DRIFTLINE_DATA": "/data",
        "DRIFTLINE_REFERENCE": "/reference",
        "DRIFTLINE_DRIFT_SERVICE_HOST": "10.0.0.1",
        "DRIFTLINE_SERVICE_PORT_METRICS": "9100",
        "DRIFTLINE_WORKER_METRICS_PORT": "tcp://10.0.0.1:9100",
        "DRIFTLINE_KAFKA_PORT_9092_TCP_ADDR": "10.0.0.1",
    }
    assert load_settings(environment=variables) == Settings()


@pytest.mark.parametrize(
    "content", ["kafka.pasword = 'hunter2'", "kafka.password = ['hunter2']", "kafka.password = hunter2"]
)
def test_an_error_never_echoes_a_value(toml, content):
    toml.write_text(content)
    with pytest.raises(SettingsError) as error:
        load_settings(environment={})
    assert "hunter2" not in str(error.value)


def test_the_settings_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text(encoding="utf-8") == settings_page(), (
        "Run `python -m driftline.settings.reference > docs/settings.md`."
    )
