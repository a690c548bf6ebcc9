"""DIS both ways, against opendis."""

import io
import json
import math
import struct
import time

import pytest
from conftest import TIMEOUT_S, address_of, until, until_value
from opendis import dis7
from opendis.DataOutputStream import DataOutputStream
from opendis.PduFactory import createPdu

import ironbird

#: The site, application and number of the peer's entity, and of the ownship.
THEIRS = (5, 6, 7)
OURS = (1, 1, 1)

# These are IEEE 1278.1's numbers for the types of PDU.
ENTITY_STATE = 1
FIRE = 2
DETONATION = 3
START_RESUME = 13
STOP_FREEZE = 14
ACKNOWLEDGE = 15
SET_DATA = 19
DATA = 20
COMMENT = 22
TRANSMITTER = 25
SIGNAL = 26
ENTITY_STATE_UPDATE = 67

RADIO_FAMILY = 4
PDU_TYPE_OFFSET = 2
MAX_DATAGRAM_BYTES = 9000


def numbers(record):
    """Returns the fields of one of opendis's records, in order."""
    return tuple(vars(record).values())


def datum(number, value):
    return dis7.VariableDatum(number, 8 * len(value), list(value))


def text_of(pdu):
    """Returns the first variable datum of a PDU, as text."""
    return bytes(pdu._datums.variableDatumRecords[0].variableData).decode()


def serialise(pdu):
    stream = io.BytesIO()
    pdu.serialize(DataOutputStream(stream))
    return stream.getvalue()


class Peer:
    """Another simulator, together with a client of the bus that notes the exercise's messages."""

    def __init__(self, udp_socket, backend_address, bus):
        self.socket = udp_socket
        self.backend_address = backend_address
        self.bus = bus
        self.messages = []
        bus.subscribe("simulation.*", self.messages.append)

    def send(self, pdu, pdu_type, variable_datums=(), **fields):
        """Sends a PDU with these fields, and with the header that opendis leaves to its caller."""
        # A timestamp counts units of 1,676 ns, above a lowest bit that says whether it is UTC.
        timestamp = time.monotonic_ns() // 1676 * 2 % 2**32
        vars(pdu).update(fields, pduStatus=0, exerciseID=1, pduType=pdu_type, timestamp=timestamp)
        if variable_datums:
            pdu._datums.variableDatumRecords = list(variable_datums)
        datagram = bytearray(serialise(pdu))
        struct.pack_into(">H", datagram, 8, len(datagram))
        self.socket.sendto(datagram, self.backend_address)

    def send_entity(self):
        """Reports the peer's entity, 1,000 m above 0°, 0°, and returns that location."""
        location = dis7.Vector3Double(6379137, 0, 0)
        self.send(
            dis7.EntityStatePdu(),
            ENTITY_STATE,
            entityID=dis7.EntityID(*THEIRS),
            entityLocation=location,
            entityAppearance=0,
            capabilities=0,
        )
        return location

    def receive(self, pdu_type):
        """Waits for the next PDU of one type, and discards those that come before it."""
        datagram = until_value(
            lambda: self.socket.recv(MAX_DATAGRAM_BYTES),
            lambda received: received[PDU_TYPE_OFFSET] == pdu_type,
        )
        return createPdu(datagram)

    def message(self, name):
        """Waits for `simulation.NAME` on the bus, and returns the fields of the newest one."""

        def find():
            self.bus.dispatch()
            wanted = f"simulation.{name}"
            return [message.fields for message in self.messages if message.name == wanted]

        found = until(find)[-1]
        self.messages.clear()
        return found


@pytest.fixture
def start_exercise(start, udp_socket, spare_address):
    """A function that starts a backend with more overrides, and returns its peer."""

    def start_with(*overrides):
        start(
            f"dis.send={address_of(udp_socket)}",
            f"dis.listen={spare_address}",
            "bus.remote_entities=8",
            *overrides,
        )
        return Peer(udp_socket, spare_address, ironbird.Client(timeout_s=TIMEOUT_S))

    return start_with


def test_opendis_decodes_type_marking_parts_and_utc(start_exercise):
    peer = start_exercise(
        "dis.absolute_time=true", "dis.force=neutral", "entity.ownship.display_name=Überführung 12"
    )
    pdu = peer.receive(ENTITY_STATE)
    assert numbers(pdu.entityID) == OURS
    assert pdu.forceId == 3
    assert numbers(pdu.entityType)[:5] == (1, 2, 0, 85, 11)
    assert bytes(pdu.marking.characters) == b"?berf?hrung"
    assert pdu.deadReckoningParameters.deadReckoningAlgorithm == 4
    assert math.hypot(*numbers(pdu.entityLinearVelocity)) == pytest.approx(55, abs=10)
    behind_s = (time.time() - (pdu.timestamp >> 1) * 3600 / 2**31 + 1) % 3600
    assert pdu.timestamp & 1
    assert behind_s < 61

    peer.bus.set("ownship.controls.flaps", 1)

    def has_flap_and_gear_down():
        # Each articulated part takes 16 bytes, and its type is its class plus its metric.
        datagram = peer.socket.recv(MAX_DATAGRAM_BYTES)
        starts = range(144, len(datagram), 16)
        parts = dict(struct.unpack_from(">If", datagram, start + 4) for start in starts)
        left_flap_elevation = parts[1056 + 13]
        landing_gear_position = parts[3072 + 1]
        return left_flap_elevation > 0.2 and landing_gear_position == 1

    until(has_flap_and_gear_down)


def test_shots_and_comments_go_both_ways(start_exercise):
    peer = start_exercise("dis.munitions.flare=[8, 2, 225, 2, 1, 0, 0]")
    location = peer.send_entity()
    munition = dis7.MunitionDescriptor(dis7.EntityType(2, 9, 225, 1, 2, 3, 4), quantity=20)
    parties = {"firingEntityID": dis7.EntityID(*THEIRS), "targetEntityID": dis7.EntityID(*OURS)}
    peer.send(dis7.FirePdu(), FIRE, **parties, location=location, descriptor=munition)
    fire = peer.message("fire")
    with peer.bus.frame() as frame:
        assert [fire["target"], fire["entity"]] == frame.entities["id"].tolist()
    assert fire["munition"] == "2:9:225:1:2:3:4"
    assert fire["quantity"] == 20
    peer.send(
        dis7.DetonationPdu(),
        DETONATION,
        **parties,
        location=location,
        descriptor=munition,
        detonationResult=3,
    )
    assert peer.message("detonation")["result"] == 3
    peer.send(
        dis7.CommentPdu(),
        COMMENT,
        [datum(0, "grüß\0".encode())],
        originatingEntityID=dis7.EntityID(*THEIRS),
    )
    assert peer.message("comment") == {"text": "grüß", "from": "5:6"}

    shot = {"entity": "ownship", "target": "dis-5-6-7", "munition": "flare", "event": 44}
    peer.bus.request("simulation.fire", **shot)
    peer.bus.request("simulation.detonation", **shot, position_ecef_m=[6378137, 1, 2])
    peer.bus.request("simulation.comment", text="knock it off")
    fire = peer.receive(FIRE)
    detonation = peer.receive(DETONATION)
    for pdu in (fire, detonation):
        assert numbers(pdu.firingEntityID) == OURS
        assert numbers(pdu.targetEntityID) == THEIRS
        assert numbers(pdu.descriptor.munitionType) == (8, 2, 225, 2, 1, 0, 0)
        assert pdu.eventID.eventNumber == 44
    assert numbers(detonation.location) == (6378137, 1, 2)
    assert detonation.detonationResult == 5
    assert text_of(peer.receive(COMMENT)) == "knock it off"


@pytest.mark.parametrize("obey", [False, True])
def test_remote_stop_is_obeyed_only_if_asked_for(start_exercise, obey):
    peer = start_exercise(f"dis.obey={json.dumps(obey)}")
    parties = {
        "originatingEntityID": dis7.EntityID(*THEIRS),
        "receivingEntityID": dis7.EntityID(*[65535] * 3),
    }
    peer.send(dis7.StopFreezePdu(), STOP_FREEZE, **parties, reason=2, requestID=9)
    assert peer.message("stop") == {"from": "5:6", "reason": 2}
    if obey:
        assert peer.receive(ACKNOWLEDGE).requestID == 9
        until(lambda: peer.bus.get("sim.frozen"))
        peer.send(dis7.StartResumePdu(), START_RESUME, **parties)
        until(lambda: not peer.bus.get("sim.frozen"))
    frame = peer.bus.number("sim.frame")
    until(lambda: peer.bus.number("sim.frame") > frame + 200)

    peer.bus.request("simulation.stop")
    assert peer.receive(STOP_FREEZE).reason == 1
    until(lambda: peer.bus.get("sim.frozen"))
    peer.bus.request("simulation.start")
    assert peer.receive(START_RESUME).realWorldTime.hour == pytest.approx(
        time.time() / 3600, abs=1.1
    )


def test_pdu_with_the_header_that_opendis_leaves_is_taken(start_exercise):
    peer = start_exercise()
    pdu = dis7.EntityStatePdu(entityID=dis7.EntityID(17, 23, 42))
    vars(pdu).update(pduStatus=0, entityAppearance=0, capabilities=0)
    pdu.entityLocation = dis7.Vector3Double(6379137, 0, 0)
    peer.socket.sendto(serialise(pdu), peer.backend_address)
    until(lambda: peer.bus.get("sim.entity_count") == 2)
    assert peer.bus.number("dis-17-23-42.altitude_m") == pytest.approx(1000)


def test_extended_data_and_updates_travel(start_exercise):
    peer = start_exercise("dis.obey=true")
    peer.send_entity()
    theirs = dis7.EntityID(*THEIRS)
    ours = dis7.EntityID(*OURS)
    peer.send(dis7.DataPdu(), DATA, [datum(77, b"armed")], originatingEntityID=theirs)
    until(lambda: peer.bus.values("dis-5-6-7.data.*") == {"dis-5-6-7.data.datum.77": "armed"})
    location = dis7.Vector3Double(6380137, 0, 0)
    peer.send(
        dis7.EntityStateUpdatePdu(),
        ENTITY_STATE_UPDATE,
        entityID=theirs,
        entityLocation=location,
        entityAppearance=0,
    )
    until(lambda: abs(peer.bus.number("dis-5-6-7.altitude_m") - 2000) < 1e-6)

    stores = datum(int.from_bytes(b"IRON", "big"), b'{"stores": {"flares": 3}}')
    peer.send(
        dis7.SetDataPdu(),
        SET_DATA,
        [stores],
        originatingEntityID=theirs,
        receivingEntityID=ours,
        requestID=8,
    )
    assert peer.receive(DATA).requestID == 8
    until(lambda: peer.bus.values("ownship.data.*") == {"ownship.data.stores": {"flares": 3}})
    peer.bus.set("ownship.data.fuel", 0.5)
    until(lambda: json.loads(text_of(peer.receive(DATA))) == {"fuel": 0.5})
    peer.bus.set("dis-5-6-7.data.datum.77", "safe")
    pdu = peer.receive(SET_DATA)
    assert numbers(pdu.receivingEntityID) == THEIRS
    assert text_of(pdu) == "safe"


def test_radios_go_both_ways_and_a_long_signal_travels_in_pieces(start_exercise):
    peer = start_exercise("dis.heartbeat_s=0.2")
    messages = []
    peer.bus.subscribe("radio.*", messages.append)
    peer.send_entity()
    voice = bytes(range(256)) * 4
    peer.send(
        dis7.TransmitterPdu(cryptoKeyId=0),
        TRANSMITTER,
        radioReferenceID=dis7.EntityID(*THEIRS),
        radioNumber=2,
        transmitState=2,
        frequency=243_000_000,
    )
    peer.send(
        dis7.SignalPdu(dis7.EntityID(*THEIRS), 2, 1, sampleRate=8000, samples=1024, data=voice),
        SIGNAL,
    )

    def has_all_messages():
        peer.bus.dispatch()
        return len(messages) == 3

    until(has_all_messages)
    transmitter, *pieces = [message.fields for message in messages]
    assert transmitter["frequency_hz"] == 243_000_000
    assert transmitter["state"] == "transmitting"
    assert transmitter["from"] == "5:6:7"
    assert [piece["more"] for piece in pieces] == [True, False]
    assert bytes.fromhex("".join(piece["data"] for piece in pieces)) == voice

    radio = {"entity": "ownship", "radio": 1}
    peer.bus.request("radio.transmitter", **radio, state="on", frequency_hz=121_500_000)
    # The second is the repeat on the heartbeat.
    for _ in range(2):
        pdu = peer.receive(TRANSMITTER)
        assert pdu.protocolFamily == RADIO_FAMILY
        assert numbers(pdu.radioReferenceID) == OURS
        assert (pdu.radioNumber, pdu.transmitState, pdu.frequency) == (1, 1, 121_500_000)
        assert math.hypot(*numbers(pdu.antennaLocation)) > 6e6
    peer.bus.request("radio.signal", **radio, data=voice[:900].hex(), more=True)
    peer.bus.request("radio.signal", **radio, data=voice[900:].hex())
    pdu = peer.receive(SIGNAL)
    assert (pdu.encodingScheme, pdu.sampleRate, pdu.samples) == (1, 8000, 1024)
    assert bytes(pdu.data) == voice
