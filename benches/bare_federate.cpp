// The peer of the benchmark `hla`. It joins the federation `bench`, and uses nothing of Ironbird's.
//
//   bare_federate ADDRESS         prints `ready`, and then how many updates it has received
//   bare_federate ADDRESS X Y Z   updates 1,000 aircraft around that Earth-centred point, ten times a
//                                 second for ten seconds, and prints how many updates it has sent

#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace hla = rti1516e;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int ENTITY_COUNT = 1000;
constexpr int UPDATES_PER_MS = 10;
constexpr int DURATION_MS = 10000;
constexpr int GRID_SIDE = 32;
constexpr double GRID_SPACING_M = 200;
constexpr float SPEED_MPS = 50;
constexpr uint8_t ALGORITHM_RVW = 4;

// Builds a big-endian value, on a little-endian host.
struct Value {
    std::string bytes;

    template <typename Number>
    Value& add(Number number, int count = 1) {
        std::string field(reinterpret_cast<const char*>(&number), sizeof number);
        std::reverse(field.begin(), field.end());
        for (int index = 0; index < count; index++) {
            bytes += field;
        }
        return *this;
    }

    hla::VariableLengthData data() const {
        return hla::VariableLengthData(bytes.data(), bytes.size());
    }
};

// Each aircraft flies along the Earth's y axis.
Value spatial(const std::vector<double>& centre_m, int entity, double time_s) {
    Value value;
    value.add(ALGORITHM_RVW).add<uint8_t>(0, 7);
    value.add(centre_m[0]);
    value.add(centre_m[1] + entity % GRID_SIDE * GRID_SPACING_M + SPEED_MPS * time_s);
    value.add(centre_m[2] + entity / GRID_SIDE * GRID_SPACING_M);
    // The entity is not frozen, and its angles are 0.
    value.add<uint32_t>(0).add(0.0f, 3);
    value.add(0.0f).add(SPEED_MPS).add(0.0f);
    // It has no acceleration, and does not turn.
    return value.add(0.0f, 6);
}

struct Federate : hla::NullFederateAmbassador {
    std::unique_ptr<hla::RTIambassador> rti{hla::RTIambassadorFactory().createRTIambassador().release()};
    hla::ObjectClassHandle aircraft;
    hla::AttributeHandle identifier;
    hla::AttributeHandle type;
    hla::AttributeHandle place;
    long received_count = 0;
    Clock::time_point last_received;

    explicit Federate(const std::string& address) {
        rti->connect(*this, hla::HLA_EVOKED, std::wstring(address.begin(), address.end()));
        rti->joinFederationExecution(L"bare", L"bench");
        aircraft = rti->getObjectClassHandle(L"HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.Aircraft");
        identifier = rti->getAttributeHandle(aircraft, L"EntityIdentifier");
        type = rti->getAttributeHandle(aircraft, L"EntityType");
        place = rti->getAttributeHandle(aircraft, L"Spatial");
    }

    // The run's own updates have a tag, and are not counted.
    void reflectAttributeValues(hla::ObjectInstanceHandle, const hla::AttributeHandleValueMap&,
                                const hla::VariableLengthData& tag, hla::OrderType, hla::TransportationType,
                                hla::SupplementalReflectInfo) noexcept override {
        if (tag.size() == 0) {
            received_count++;
            last_received = Clock::now();
        }
    }

    void count() {
        rti->subscribeObjectClassAttributes(aircraft, {identifier, type, place});
        std::puts("ready");
        std::fflush(stdout);
        const Clock::time_point deadline = Clock::now() + 30s;
        while (Clock::now() < (received_count == 0 ? deadline : last_received + 1s)) {
            rti->evokeMultipleCallbacks(0.01, 0.01);
        }
        std::printf("%ld\n", received_count);
    }

    void send(const std::vector<double>& centre_m) {
        rti->publishObjectClassAttributes(aircraft, {identifier, type, place});
        std::vector<hla::ObjectInstanceHandle> objects;
        for (int entity = 0; entity < ENTITY_COUNT; entity++) {
            objects.push_back(rti->registerObjectInstance(aircraft));
        }
        std::this_thread::sleep_for(1s);

        const Clock::time_point began = Clock::now();
        const int update_count = DURATION_MS * UPDATES_PER_MS;
        for (int update = 0; update < update_count; update++) {
            const int time_ms = update / UPDATES_PER_MS;
            std::this_thread::sleep_until(began + std::chrono::milliseconds(time_ms));
            const int entity = update % ENTITY_COUNT;
            hla::AttributeHandleValueMap values;
            values[place] = spatial(centre_m, entity, time_ms / 1000.0).data();
            if (update < ENTITY_COUNT) {
                values[identifier] = Value().add<uint16_t>(5).add<uint16_t>(6).add<uint16_t>(entity + 1).data();
                // This is the type 1:2:225:1:0:0:0, which is a fighter.
                values[type] = Value().add<uint64_t>(0x010200e101000000).data();
            }
            rti->updateAttributeValues(objects[entity], values, hla::VariableLengthData());
        }
        std::printf("%d\n", update_count);
        std::fflush(stdout);
        // The aircraft stay until the run has been looked at.
        std::this_thread::sleep_for(5s);
    }
};

int main(int argument_count, char** arguments) {
    Federate federate(arguments[1]);
    if (argument_count == 2) {
        federate.count();
    } else {
        federate.send({std::stod(arguments[2]), std::stod(arguments[3]), std::stod(arguments[4])});
    }
}
