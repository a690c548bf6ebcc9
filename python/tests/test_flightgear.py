"""FlightGear's native-fdm protocol, against flightgear-python and a stand-alone JSBSim."""

import math
import struct

import jsbsim
import pytest
from conftest import TIMEOUT_S, address_of, until, until_value
from flightgear_python import fdm_v24, fdm_v25

import ironbird

LAYOUTS = {24: fdm_v24.fdm_struct, 25: fdm_v25.fdm_struct}
MAX_DATAGRAM_BYTES = 999


def is_at_rest(datagram):
    """Returns whether one of a packet's velocities is zero of either sign, as when it is frozen."""
    return datagram[88:92] in (bytes(4), b"\x80\0\0\0")


def stand_alone_c172(folder, address, output_children=""):
    """Loads JSBSim's C172 at 20,000 ft and 100 kt, with its native-fdm output sent to `address`."""
    output = folder / "output.xml"
    target = f'name="{address.host}" port="{address.port}" protocol="UDP"'
    output.write_text(f'<output type="FLIGHTGEAR" {target} rate="120">{output_children}</output>')
    model = jsbsim.FGFDMExec(None)
    model.load_model("c172p")
    model.set_output_directive(str(output))
    model["ic/h-sl-ft"] = 20000
    model["ic/vt-kts"] = 100
    return model


@pytest.mark.parametrize("version", LAYOUTS)
def test_flightgear_python_decodes_our_packets(start, udp_socket, version):
    section = f"flightgear.view={{ send = '{address_of(udp_socket)}', version = {version} }}"
    start(section, "world.geoid_height_m=48", "entity.ownship.heading_deg=250")
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:

        def receive():
            return udp_socket.recv(MAX_DATAGRAM_BYTES)

        def receive_packet():
            return LAYOUTS[version].parse(receive())

        def value(name):
            return bus.number(f"ownship.{name}")

        bus.set("ownship.controls.roll", 0.5)
        until(lambda: bus.number("ownship.roll_deg") > 10)
        rolling = until_value(receive_packet, lambda packet: packet.phi_rad > 0.1)
        assert rolling.phidot_rad_per_s > 0.05
        assert rolling.left_aileron > 0.1
        assert rolling.right_aileron < -0.1
        assert rolling.v_east_ft_per_s < -100
        assert rolling.v_body_u > 100
        assert -45 < rolling.A_Z_pilot_ft_per_s_per_s < -20

        bus.set("ownship.controls.yaw", 1)
        # Until the sideslip has grown, the rudder's own side force throws the ball the other way.
        skidding = until_value(receive_packet, lambda packet: packet.beta_rad < -0.2)
        assert skidding.rudder > 0.1
        assert skidding.slip_deg > 0
        assert skidding.slip_deg == pytest.approx(
            10 * skidding.A_Y_pilot_ft_per_s_per_s / -skidding.A_Z_pilot_ft_per_s_per_s
        )

        bus.set("sim.frozen", True)
        datagram = until_value(receive, is_at_rest)
        packet = LAYOUTS[version].parse(datagram)
        assert len(datagram) == LAYOUTS[version].sizeof()
        angles = [packet.lat_rad, packet.lon_rad, packet.phi_rad, packet.theta_rad, packet.psi_rad]
        names = ["latitude_deg", "longitude_deg", "roll_deg", "pitch_deg", "heading_deg"]
        assert [math.degrees(angle) for angle in angles] == pytest.approx(
            [value(name) for name in names], abs=1e-4
        )
        assert packet.alt_m == pytest.approx(value("altitude_m") - 48)
        assert packet.vcas == pytest.approx(value("calibrated_airspeed_mps") * 3600 / 1852)
        assert packet.visibility_m == bus.number("sim.sky.visibility_m")
        assert packet.num_wheels == 3
        assert packet.num_engines == 1
        assert packet.eng_state[0] == "running"


@pytest.mark.parametrize("version", LAYOUTS)
def test_outside_model_moves_the_entity_until_it_stops(
    start, udp_socket, spare_address, capfd, version
):
    start(f"flightgear.model.listen={spare_address}", "world.geoid_height_m=48")
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: bus.get("ownship.external.stale"))
        layout = LAYOUTS[version]
        packet = layout.parse(struct.pack(">I", version).ljust(layout.sizeof(), b"\0"))
        packet.update({"lat_rad": -0.5, "lon_rad": 3.0, "alt_m": 5000.0})
        packet.update({"phi_rad": 0.4, "psi_rad": 1.0, "elevator": 0.2, "rudder": 0.4})
        # A packet of a version that is not supported must be named in a warning.
        udp_socket.sendto(struct.pack(">I", 23) + layout.build(packet)[4:], spare_address)

        def send_and_check():
            udp_socket.sendto(layout.build(packet), spare_address)
            return not bus.get("ownship.external.stale")

        until(send_and_check)
        names = [
            "latitude_deg",
            "altitude_m",
            "roll_deg",
            "surfaces.elevator_deg",
            "surfaces.rudder_deg",
        ]
        expected = [math.degrees(-0.5), 5048, math.degrees(0.4), 5, -10]
        assert [bus.number(f"ownship.{name}") for name in names] == pytest.approx(expected)
        until(lambda: bus.get("ownship.external.stale"))
        frame = bus.number("sim.frame")
        until(lambda: bus.number("sim.frame") > frame)
    assert "native-fdm version 23" in capfd.readouterr().err


@pytest.mark.parametrize("clock", ["", '<time type="simulation" resolution="1e-3"/>'])
def test_stand_alone_jsbsim_keeps_its_own_rudder_sign(start, spare_address, tmp_path, clock):
    start(f"flightgear.model.listen={spare_address}")
    model = stand_alone_c172(tmp_path, spare_address, clock)
    model["fcs/rudder-cmd-norm"] = 0.5
    model.run_ic()
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: bus.get("ownship.external.stale"))
        until(lambda: model.run() and not bus.get("ownship.external.stale"))
        assert model["fcs/rudder-pos-deg"] > 0
        assert bus.number("ownship.surfaces.rudder_deg") == pytest.approx(0.5 * 25, abs=0.1)


def test_stand_alone_jsbsim_keeps_its_air_data_in_a_wind_that_we_lack(
    start, spare_address, tmp_path
):
    start(f"flightgear.model.listen={spare_address}")
    model = stand_alone_c172(tmp_path, spare_address)
    model.run_ic()
    model["atmosphere/wind-north-fps"] = -50
    model["atmosphere/wind-east-fps"] = 15
    # With its integrators off, the model sends the same state in every packet.
    for order in ("rate", "position"):
        for motion in ("rotational", "translational"):
            model[f"simulation/integrator/{order}/{motion}"] = 0
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:

        def agrees():
            model.run()
            names = ["calibrated_airspeed_mps", "alpha_deg", "beta_deg"]
            knots = model["velocities/vc-kts"]
            theirs = [knots * 1852 / 3600, model["aero/alpha-deg"], model["aero/beta-deg"]]
            ours = [bus.number(f"ownship.{name}") for name in names]
            return ours == pytest.approx(theirs, abs=0.01)

        until(agrees)
        assert model["aero/beta-deg"] < -3
        assert bus.number("ownship.airspeed_mps") > bus.number("ownship.ground_speed_mps") + 10
