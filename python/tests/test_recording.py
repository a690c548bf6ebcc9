"""Recordings, read by the mcap package with no code of ours."""

import json
import subprocess
import time

import jsonschema
import pytest
from conftest import COMMAND
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer


def read(path):
    """Each channel's messages, once they have been checked against its schema."""
    topics = {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
            fields, described = json.loads(message.data), json.loads(schema.data)
            if channel.topic not in topics:
                jsonschema.validate(fields, described)
                assert fields.keys() <= described["properties"].keys()
            topics.setdefault(channel.topic, []).append(fields)
    return topics


def test_closed_recording_has_its_header_its_schemas_and_an_index(tmp_path, start):
    path = tmp_path / "flight.mcap"
    run = [COMMAND, "run", "--unpaced", "--duration", "2", "--record", path]
    subprocess.run(run, check=True, capture_output=True)
    topics = read(path)
    assert [sample["frame"] for sample in topics["/entity/ownship"]] == list(range(0, 2001, 20))
    assert abs(topics["/entity/ownship"][-1]["properties"]["airspeed_mps"] - 55) < 0.01
    assert sum(len(batch["work_ns"]) for batch in topics["/frames"]) == 2001
    with path.open("rb") as file:
        reader = make_reader(file)
        (header,) = (record.metadata for record in reader.iter_metadata())
        assert (header["format_version"], header["entities"]) == ("1", '["ownship"]')
        assert "scenario.toml" in [attachment.name for attachment in reader.iter_attachments()]
        assert len(list(reader.iter_messages(topics=["/sim"]))) == 101


def test_recording_of_a_killed_run_opens(tmp_path, start):
    path = tmp_path / "killed.mcap"
    backend = subprocess.Popen([COMMAND, "run", "--headless", "--record", path])
    export = [COMMAND, "export", path, tmp_path / "some.csv"]
    while (
        backend.poll() is None
        and subprocess.run(export, check=False, capture_output=True).returncode
    ):
        time.sleep(0.05)
    backend.kill()
    backend.wait()
    topics = read(path)
    assert topics["/gap"][0]["first_frame"] >= topics["/entity/ownship"][-1]["frame"]
    # The next run clears away the bus that the killed one has left.
    subprocess.run([COMMAND, "run", "--unpaced", "--duration", "0.01"], check=True)


def record(tmp_path, *overrides):
    path = tmp_path / "flight.mcap"
    options = [word for override in overrides for word in ("--set", override)]
    run = [COMMAND, "run", "--unpaced", "--duration", "2", "--record", path, *options]
    subprocess.run(run, check=True, capture_output=True)
    return path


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
            messages.sort(key=lambda parts: parts[1].topic)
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
        for own in reader.iter_attachments():
            writer.add_attachment(own.create_time, own.log_time, own.name, own.media_type, own.data)
        for own in reader.iter_metadata():
            writer.add_metadata(own.name, own.metadata)
        writer.finish()
    verify = [COMMAND, "replay", again, "--verify"]
    verdict = subprocess.run(verify, check=False, capture_output=True, text=True)
    assert verdict.stdout.startswith("VERIFIED: 2001 frames"), verdict


def has_list_of_lists(schema):
    """Foxglove and Lichtblick take no such schema."""
    if schema.get("type") == "array":
        return schema["items"].get("type") == "array" or has_list_of_lists(schema["items"])
    return any(map(has_list_of_lists, schema.get("properties", {}).values()))


def test_export_for_foxglove_has_its_types_and_no_schema_has_a_list_of_lists(tmp_path, start):
    path, view = record(tmp_path, "swarm.s.count=3"), tmp_path / "view.mcap"
    subprocess.run([COMMAND, "export", path, view], check=True)
    names = set()
    for own in (path, view):
        with own.open("rb") as file:
            for schema in make_reader(file).get_summary().schemas.values():
                assert not has_list_of_lists(json.loads(schema.data)), schema.name
                names.add(schema.name)
    assert {"foxglove.LocationFix", "foxglove.FrameTransforms", "foxglove.PosesInFrame"} <= names
    topics = read(view)
    assert topics["/location/ownship"][0]["latitude"] == pytest.approx(47.26)
    # It flies at 55 m/s on a heading of 80°, and the frame is east, north and up.
    end = topics["/tf"][-1]["transforms"][0]["translation"]
    assert [end["x"], end["y"], end["z"]] == pytest.approx([108.3, 19.1, 1500], abs=0.2)
    assert len(topics["/drones"][0]["poses"]) == 3
