"""Recordings, read by the mcap package with no code of ours."""

import json
import subprocess
import time

import jsonschema
import pytest
from conftest import COMMAND, set_options
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer


def read_topics(path):
    """Returns each topic's messages. The first of each is checked against its schema."""
    topics = {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            assert schema.encoding == "jsonschema"
            assert channel.message_encoding == "json"
            fields = json.loads(message.data)
            described = json.loads(schema.data)
            if channel.topic not in topics:
                jsonschema.validate(fields, described)
                assert fields.keys() <= described["properties"].keys()
            topics.setdefault(channel.topic, []).append(fields)
    return topics


def record(folder, *overrides):
    """Records two seconds of the default scenario, and returns the recording's path."""
    path = folder / "flight.mcap"
    run = [
        COMMAND,
        "run",
        "--unpaced",
        "--duration",
        "2",
        "--record",
        path,
        *set_options(overrides),
    ]
    subprocess.run(run, check=True, capture_output=True)
    return path


def test_closed_recording_has_its_header_its_schemas_and_an_index(tmp_path, start):
    path = record(tmp_path)
    topics = read_topics(path)
    assert [sample["frame"] for sample in topics["/entity/ownship"]] == list(range(0, 2001, 20))
    assert abs(topics["/entity/ownship"][-1]["properties"]["airspeed_mps"] - 55) < 0.01
    assert sum(len(batch["work_ns"]) for batch in topics["/frames"]) == 2001
    with path.open("rb") as file:
        reader = make_reader(file)
        (header,) = (entry.metadata for entry in reader.iter_metadata())
        assert header["format_version"] == "1"
        assert header["entities"] == '["ownship"]'
        assert "scenario.toml" in [attachment.name for attachment in reader.iter_attachments()]
        assert len(list(reader.iter_messages(topics=["/sim"]))) == 101


def test_recording_of_a_killed_run_opens(tmp_path, start):
    path = tmp_path / "killed.mcap"
    backend = subprocess.Popen([COMMAND, "run", "--headless", "--record", path])
    export = [COMMAND, "export", path, tmp_path / "some.csv"]

    def can_be_exported():
        return subprocess.run(export, check=False, capture_output=True).returncode == 0

    while backend.poll() is None and not can_be_exported():
        time.sleep(0.05)
    backend.kill()
    backend.wait()
    topics = read_topics(path)
    assert topics["/gap"][0]["first_frame"] >= topics["/entity/ownship"][-1]["frame"]
    # The next run clears away the bus that the killed one has left.
    subprocess.run([COMMAND, "run", "--unpaced", "--duration", "0.01"], check=True)


def topic_of(message_with_context):
    _schema, channel, _message = message_with_context
    return channel.topic


@pytest.mark.parametrize("chunk_size", [None, 4096, 1 << 20])
@pytest.mark.parametrize("order", ["by time", "by topic"])
def test_recording_that_another_writer_wrote_again_verifies(tmp_path, start, order, chunk_size):
    again = tmp_path / "again.mcap"
    with record(tmp_path, "swarm.s.count=3").open("rb") as file, again.open("wb") as out:
        reader = make_reader(file)
        chunking = {"chunk_size": chunk_size} if chunk_size else {"use_chunking": False}
        writer = Writer(out, compression=CompressionType.LZ4, **chunking)
        writer.start()
        messages = list(reader.iter_messages())
        if order == "by topic":
            messages.sort(key=topic_of)
        channels = {}
        for schema, channel, message in messages:
            if channel.id not in channels:
                number = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(
                    channel.topic, channel.message_encoding, number, channel.metadata
                )
            writer.add_message(
                channels[channel.id], message.log_time, message.data, message.publish_time
            )
        for attachment in reader.iter_attachments():
            writer.add_attachment(
                attachment.create_time,
                attachment.log_time,
                attachment.name,
                attachment.media_type,
                attachment.data,
            )
        for entry in reader.iter_metadata():
            writer.add_metadata(entry.name, entry.metadata)
        writer.finish()
    verify = [COMMAND, "replay", again, "--verify"]
    verdict = subprocess.run(verify, check=False, capture_output=True, text=True)
    assert verdict.stdout.startswith("VERIFIED: 2001 frames"), verdict


def has_list_of_lists(schema):
    """Returns whether a schema has a list of lists, which Foxglove and Lichtblick do not accept."""
    if schema.get("type") == "array":
        return schema["items"].get("type") == "array" or has_list_of_lists(schema["items"])
    return any(map(has_list_of_lists, schema.get("properties", {}).values()))


def test_export_for_foxglove_has_its_types_and_no_schema_has_a_list_of_lists(tmp_path, start):
    path = record(tmp_path, "swarm.s.count=3")
    view = tmp_path / "view.mcap"
    subprocess.run([COMMAND, "export", path, view], check=True)
    names = set()
    for recording in (path, view):
        with recording.open("rb") as file:
            for schema in make_reader(file).get_summary().schemas.values():
                assert not has_list_of_lists(json.loads(schema.data)), schema.name
                names.add(schema.name)
    assert {"foxglove.LocationFix", "foxglove.FrameTransforms", "foxglove.PosesInFrame"} <= names
    topics = read_topics(view)
    assert topics["/location/ownship"][0]["latitude"] == pytest.approx(47.26)
    # The ownship flies at 55 m/s on a heading of 80°, and the frame is east, north and up.
    end = topics["/tf"][-1]["transforms"][0]["translation"]
    assert [end["x"], end["y"], end["z"]] == pytest.approx([108.3, 19.1, 1500], abs=0.2)
    assert len(topics["/drones"][0]["poses"]) == 3
