"""FlightGear's properties, for the JSBSim aircraft that read them in place of JSBSim's own."""

from collections.abc import Mapping
from typing import Any

#: For each of these FlightGear properties, the Ironbird control that it follows.
_CONTROLS = {
    "/controls/gear/gear-down": "controls.gear_down",
    "/controls/gear/brake-parking": "controls.parking_brake",
    "/controls/flight/flaps": "controls.flaps",
}
#: For each of these FlightGear properties, the JSBSim property that it is a copy of.
_COPIES = {
    "/controls/gear/brake-left": "fcs/left-brake-cmd-norm",
    "/controls/gear/brake-right": "fcs/right-brake-cmd-norm",
    # In FlightGear, the L410's scripts pass its levers on under these names.
    "/controls/gear/gear-down-cond": "gear/gear-cmd-norm",
    "/controls/flight/flaps-cond": "fcs/flap-cmd-norm",
    "/controls/gear/wheel[0]/brake-cmd-cond": "fcs/left-brake-cmd-norm",
    "/controls/gear/wheel[1]/brake-cmd-cond": "fcs/right-brake-cmd-norm",
}
#: The copies that each engine has. The braces stand for the engine's number.
_ENGINE_COPIES = {
    "/controls/engines/engine[{}]/throttle": "fcs/throttle-cmd-norm[{}]",
    "/engines/engine[{}]/mp-inhg": "propulsion/engine[{}]/map-inhg",
    "/engines/engine[{}]/rpm": "propulsion/engine[{}]/engine-rpm",
}


class FlightGearProperties:
    """Those of FlightGear's properties that one aircraft has, and that the bridge can supply."""

    def __init__(self, fdm: Any) -> None:
        self._fdm = fdm
        copies = dict(_COPIES)
        for engine in range(fdm.get_propulsion().get_num_engines()):
            for name, source in _ENGINE_COPIES.items():
                copies[name.format(engine)] = source.format(engine)
        has_property = fdm.get_property_manager().hasNode
        self._copies = {
            name: source
            for name, source in copies.items()
            if has_property(name) and has_property(source)
        }
        self._controls = {name: source for name, source in _CONTROLS.items() if has_property(name)}

    def __contains__(self, name: str) -> bool:
        return name in self._copies or name in self._controls

    def update(self, values: Mapping[str, float]) -> None:
        """Writes the properties. Call it after JSBSim's levers have been set, as it copies them."""
        for name, source in self._copies.items():
            self._fdm[name] = self._fdm[source]
        for name, control in self._controls.items():
            self._fdm[name] = values.get(control, 0.0)
