"""DIS both ways, against opendis."""

import io
import json
import math
import struct
import time

import pytest
from conftest import text, until
from opendis import dis7
from opendis.DataOutputStream import DataOutputStream
from opendis.PduFactory import createPdu

import ironbird

THEIRS = (5, 6, 7)


def numbers(record):
    return tuple(vars(record).values())


def datum(number, value):
    return dis7.VariableDatum(number, 8 * len(value), list(value))


def text_of(pdu):
    return bytes(pdu._datums.variableDatumRecords[0].variableData).decode()


class Peer:
    """Another simulator, and a client of the bus that notes the exercise's messages."""

    def __init__(self, tap, address, bus):
        self.tap, self.address, self.bus, self.messages = tap, address, bus, []
        bus.subscribe("simulation.*", self.messages.append)

    def say(self, pdu, kind, variable=(), **fields):
        vars(pdu).update(
            fields,
            pduStatus=0,
            exerciseID=1,
            pduType=kind,
            timestamp=time.monotonic_ns() // 1676 * 2 % 2**32,
        )
        if variable:
            pdu._datums.variableDatumRecords = list(variable)
        stream = io.BytesIO()
        pdu.serialize(DataOutputStream(stream))
        whole = stream.getvalue()
        self.tap.sendto(whole[:8] + struct.pack(">H", len(whole)) + whole[10:], self.address)

    def join(self):
        place = dis7.Vector3Double(6379137, 0, 0)
        pdu = dis7.EntityStatePdu()
        self.say(
            pdu,
            1,
            entityID=dis7.EntityID(*THEIRS),
            entityLocation=place,
            entityAppearance=0,
            capabilities=0,
        )
        return place

    def hears(self, kind):
        return createPdu(until(lambda: (own := self.tap.recv(9000))[2] == kind and own))

    def message(self, name):
        def find():
            self.bus.dispatch()
            return [own.fields for own in self.messages if own.name == f"simulation.{name}"]

        found = until(find)[-1]
        self.messages.clear()
        return found


@pytest.fixture
def join(start, tap, spare):
    def join(*more):
        start(
            f"dis.send={text(tap.getsockname())}",
            f"dis.listen={text(spare)}",
            "bus.remote_entities=8",
            *more,
        )
        return Peer(tap, spare, ironbird.Client(timeout_s=60))

    return join


def test_opendis_decodes_type_marking_parts_and_utc(join):
    peer = join(
        "dis.absolute_time=true", "dis.force=neutral", "entity.ownship.display_name=Überführung 12"
    )
    pdu = peer.hears(1)
    assert (numbers(pdu.entityID), pdu.forceId, numbers(pdu.entityType)[:5]) == (
        (1, 1, 1),
        3,
        (1, 2, 0, 85, 11),
    )
    assert bytes(pdu.marking.characters) == b"?berf?hrung"
    assert pdu.deadReckoningParameters.deadReckoningAlgorithm == 4
    assert math.hypot(*numbers(pdu.entityLinearVelocity)) == pytest.approx(55, abs=10)
    behind_s = (time.time() - (pdu.timestamp >> 1) * 3600 / 2**31 + 1) % 3600
    assert pdu.timestamp & 1 and behind_s < 61

    peer.bus.set("ownship.controls.flaps", 1)

    def left_flap():
        whole = peer.tap.recv(9000)
        parts = dict(struct.unpack_from(">If", whole, at + 4) for at in range(144, len(whole), 16))
        return parts[1056 + 13] > 0.2 and parts[3072 + 1] == 1

    until(left_flap)


def test_shots_and_comments_go_both_ways(join):
    peer = join("dis.munitions.flare=[8, 2, 225, 2, 1, 0, 0]")
    place = peer.join()
    kind = dis7.MunitionDescriptor(dis7.EntityType(2, 9, 225, 1, 2, 3, 4), quantity=20)
    ends = {"firingEntityID": dis7.EntityID(*THEIRS), "targetEntityID": dis7.EntityID(1, 1, 1)}
    peer.say(dis7.FirePdu(), 2, **ends, location=place, descriptor=kind)
    fire = peer.message("fire")
    with peer.bus.frame() as frame:
        assert [fire["target"], fire["entity"]] == frame.entities["id"].tolist()
    assert (fire["munition"], fire["quantity"]) == ("2:9:225:1:2:3:4", 20)
    peer.say(dis7.DetonationPdu(), 3, **ends, location=place, descriptor=kind, detonationResult=3)
    assert peer.message("detonation")["result"] == 3
    peer.say(
        dis7.CommentPdu(),
        22,
        [datum(0, "grüß\0".encode())],
        originatingEntityID=dis7.EntityID(*THEIRS),
    )
    assert peer.message("comment") == {"text": "grüß", "from": "5:6"}

    shot = {"entity": "ownship", "target": "dis-5-6-7", "munition": "flare", "event": 44}
    peer.bus.request("simulation.fire", **shot)
    peer.bus.request("simulation.detonation", **shot, position_ecef_m=[6378137, 1, 2])
    peer.bus.request("simulation.comment", text="knock it off")
    fire, detonation = peer.hears(2), peer.hears(3)
    for pdu in (fire, detonation):
        assert [numbers(pdu.firingEntityID), numbers(pdu.targetEntityID)] == [(1, 1, 1), THEIRS]
        assert (numbers(pdu.descriptor.munitionType), pdu.eventID.eventNumber) == (
            (8, 2, 225, 2, 1, 0, 0),
            44,
        )
    assert (numbers(detonation.location), detonation.detonationResult) == ((6378137, 1, 2), 5)
    assert text_of(peer.hears(22)) == "knock it off"


@pytest.mark.parametrize("obey", [False, True])
def test_remote_stop_is_obeyed_only_if_asked_for(join, obey):
    peer = join(f"dis.obey={json.dumps(obey)}")
    ends = {
        "originatingEntityID": dis7.EntityID(*THEIRS),
        "receivingEntityID": dis7.EntityID(*[65535] * 3),
    }
    peer.say(dis7.StopFreezePdu(), 14, **ends, reason=2, requestID=9)
    assert peer.message("stop") == {"from": "5:6", "reason": 2}
    if obey:
        assert peer.hears(15).requestID == 9
        until(lambda: peer.bus.get("sim.frozen"))
        peer.say(dis7.StartResumePdu(), 13, **ends)
        until(lambda: not peer.bus.get("sim.frozen"))
    frame = peer.bus.number("sim.frame")
    until(lambda: peer.bus.number("sim.frame") > frame + 200)

    peer.bus.request("simulation.stop")
    assert peer.hears(14).reason == 1
    until(lambda: peer.bus.get("sim.frozen"))
    peer.bus.request("simulation.start")
    assert peer.hears(13).realWorldTime.hour == pytest.approx(time.time() / 3600, abs=1.1)


def test_pdu_with_the_header_that_opendis_leaves_is_taken(join):
    peer = join()
    pdu = dis7.EntityStatePdu(entityID=dis7.EntityID(17, 23, 42))
    vars(pdu).update(pduStatus=0, entityAppearance=0, capabilities=0)
    pdu.entityLocation = dis7.Vector3Double(6379137, 0, 0)
    stream = io.BytesIO()
    pdu.serialize(DataOutputStream(stream))
    peer.tap.sendto(stream.getvalue(), peer.address)
    until(lambda: peer.bus.get("sim.entity_count") == 2)
    assert peer.bus.number("dis-17-23-42.altitude_m") == pytest.approx(1000)


def test_extended_data_and_updates_travel(join):
    peer = join("dis.obey=true")
    peer.join()
    theirs, ours = dis7.EntityID(*THEIRS), dis7.EntityID(1, 1, 1)
    peer.say(dis7.DataPdu(), 20, [datum(77, b"armed")], originatingEntityID=theirs)
    until(lambda: peer.bus.values("dis-5-6-7.data.*") == {"dis-5-6-7.data.datum.77": "armed"})
    place = dis7.Vector3Double(6380137, 0, 0)
    peer.say(
        dis7.EntityStateUpdatePdu(), 67, entityID=theirs, entityLocation=place, entityAppearance=0
    )
    until(lambda: abs(peer.bus.number("dis-5-6-7.altitude_m") - 2000) < 1e-6)

    stores = datum(0x49524F4E, b'{"stores": {"flares": 3}}')
    peer.say(
        dis7.SetDataPdu(),
        19,
        [stores],
        originatingEntityID=theirs,
        receivingEntityID=ours,
        requestID=8,
    )
    assert peer.hears(20).requestID == 8
    until(lambda: peer.bus.values("ownship.data.*") == {"ownship.data.stores": {"flares": 3}})
    peer.bus.set("ownship.data.fuel", 0.5)
    until(lambda: json.loads(text_of(peer.hears(20))) == {"fuel": 0.5})
    peer.bus.set("dis-5-6-7.data.datum.77", "safe")
    pdu = peer.hears(19)
    assert (numbers(pdu.receivingEntityID), text_of(pdu)) == (THEIRS, "safe")
