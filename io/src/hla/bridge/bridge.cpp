// The bridge between a run and an RTI for IEEE 1516-2010. The run compiles it against the user's RTI.
//
// It knows classes, attributes and parameters only by the names that the run gives it, and passes their
// values on as bytes. Its standard input is a socket to the run. wire.rs describes the packets.
//
// The bridge resigns when the run closes the socket. After any failure it ends, and the run starts another.

#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/time/HLAfloat64Interval.h>
#include <RTI/time/HLAfloat64Time.h>
#include <cxxabi.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <codecvt>
#include <cstdint>
#include <iomanip>
#include <locale>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <typeinfo>
#include <vector>

namespace hla = rti1516e;

namespace {

using Clock = std::chrono::steady_clock;
using Packet = std::vector<std::string>;

constexpr int RUN_SOCKET = STDIN_FILENO;
constexpr size_t LENGTH_BYTES = 4;
constexpr size_t MAX_PACKET_BYTES = 1 << 20;
constexpr size_t READ_BYTES = 1 << 16;
// An RTI cannot be waited on together with a socket, so an idle bridge asks it for callbacks this often.
constexpr int IDLE_WAIT_MS = 1;
constexpr double MAX_CALLBACK_TIME_S = 0.005;
constexpr auto ALIVE_PERIOD = std::chrono::milliseconds(500);
constexpr auto SERVER_CHECK_PERIOD = std::chrono::milliseconds(100);
constexpr int MAX_WATCHED_DESCRIPTOR = 256;
// Once the run has gone, the RTI has this long to let the bridge resign.
constexpr auto RESIGN_TIMEOUT = std::chrono::seconds(10);
const wchar_t* const FEDERATE_TYPE = L"Ironbird";
const wchar_t* const TIME_IMPLEMENTATION = L"HLAfloat64Time";

// Text and numbers

std::wstring widen(const std::string& text) {
    return std::wstring_convert<std::codecvt_utf8<wchar_t>>("?", L"?").from_bytes(text);
}

std::string narrow(const std::wstring& text) {
    return std::wstring_convert<std::codecvt_utf8<wchar_t>>("?", L"?").to_bytes(text);
}

// A Java runtime sets the locale, in which a number might have a comma.
double parse_number(const std::string& text) {
    std::istringstream stream(text);
    stream.imbue(std::locale::classic());
    double number = 0;
    stream >> number;
    return number;
}

std::string format_number(double number) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    stream << std::setprecision(17) << number;
    return stream.str();
}

std::string bytes_of(const hla::VariableLengthData& data) {
    if (data.size() == 0) {
        return {};
    }
    return std::string(static_cast<const char*>(data.data()), data.size());
}

hla::VariableLengthData data_of(const std::string& bytes) {
    return hla::VariableLengthData(bytes.data(), bytes.size());
}

// Portico's constructor from a LogicalTime calls itself until the stack overflows, so this casts.
double seconds_of(const hla::LogicalTime& time) {
    return static_cast<const hla::HLAfloat64Time&>(time).getTime();
}

// The name of an exception's class, without its namespace.
std::string name_of(const hla::Exception& exception) {
    std::unique_ptr<char, void (*)(void*)> full_name(
        abi::__cxa_demangle(typeid(exception).name(), nullptr, nullptr, nullptr), free);
    std::string name = full_name ? full_name.get() : "Exception";
    return name.substr(name.rfind(':') + 1);
}

// The socket to the run

class Channel {
public:
    void send(const Packet& packet) {
        std::string body;
        for (const std::string& field : packet) {
            append_field(body, field);
        }
        if (body.size() > MAX_PACKET_BYTES) {
            send({"oversized"});
        } else {
            append_field(unsent, body);
        }
    }

    // This may wait, because the run always reads.
    void flush() {
        if (unsent.empty() && Clock::now() - last_flush > ALIVE_PERIOD) {
            send({"alive"});
        }
        size_t sent = 0;
        while (sent < unsent.size()) {
            ssize_t count = ::send(RUN_SOCKET, &unsent[sent], unsent.size() - sent, MSG_NOSIGNAL);
            if (count < 0 && errno != EINTR) {
                break;
            }
            sent += count > 0 ? count : 0;
            last_flush = Clock::now();
        }
        unsent.clear();
    }

    // Waits for up to `timeout_ms`, and gives the packets that have come.
    std::vector<Packet> receive(int timeout_ms) {
        pollfd readable = {RUN_SOCKET, POLLIN, 0};
        if (poll(&readable, 1, timeout_ms) > 0) {
            char buffer[READ_BYTES];
            ssize_t count = read(RUN_SOCKET, buffer, sizeof buffer);
            if (count > 0) {
                unparsed.append(buffer, count);
            } else if (count == 0 || errno != EINTR) {
                is_closed = true;
            }
        }
        std::vector<Packet> packets;
        for (const std::string& body : take_fields(unparsed)) {
            std::string rest = body;
            packets.push_back(take_fields(rest));
        }
        return packets;
    }

    bool is_closed = false;

private:
    static void append_field(std::string& bytes, const std::string& field) {
        for (size_t index = 0; index < LENGTH_BYTES; index++) {
            bytes.push_back(static_cast<char>(field.size() >> (8 * index)));
        }
        bytes += field;
    }

    // Takes every whole field off the start of `bytes`.
    static std::vector<std::string> take_fields(std::string& bytes) {
        std::vector<std::string> fields;
        size_t start = 0;
        while (bytes.size() - start >= LENGTH_BYTES) {
            size_t length = 0;
            for (size_t index = 0; index < LENGTH_BYTES; index++) {
                length |= size_t{static_cast<uint8_t>(bytes[start + index])} << (8 * index);
            }
            if (bytes.size() - start - LENGTH_BYTES < length) {
                break;
            }
            fields.push_back(bytes.substr(start + LENGTH_BYTES, length));
            start += LENGTH_BYTES + length;
        }
        bytes.erase(0, start);
        return fields;
    }

    std::string unsent;
    std::string unparsed;
    Clock::time_point last_flush = Clock::now();
};

// The connection to the RTI's server

// OpenRTI reports no loss when its server ends: its library carries on as a federation of one. So the bridge
// watches the TCP sockets that the library opens when it connects. An RTI that has none is not watched.
class ServerWatch {
public:
    void before_connecting() {
        earlier = open_sockets();
    }

    void after_connecting() {
        for (const auto& socket : open_sockets()) {
            if (earlier.count(socket) == 0) {
                watched.insert(socket);
            }
        }
    }

    // A socket that was needed only for joining is not the connection to the server.
    void after_joining() {
        for (auto socket = watched.begin(); socket != watched.end();) {
            socket = is_open(*socket) ? std::next(socket) : watched.erase(socket);
        }
    }

    bool is_lost() {
        if (watched.empty() || Clock::now() - last_check < SERVER_CHECK_PERIOD) {
            return false;
        }
        last_check = Clock::now();
        return std::none_of(watched.begin(), watched.end(), is_open);
    }

private:
    // A descriptor that has been closed may be used again, but not with the same inode.
    using Socket = std::pair<int, ino_t>;

    static bool is_open(const Socket& socket) {
        struct stat status;
        pollfd closed = {socket.first, POLLRDHUP, 0};
        return fstat(socket.first, &status) == 0 && status.st_ino == socket.second && poll(&closed, 1, 0) <= 0;
    }

    static std::set<Socket> open_sockets() {
        std::set<Socket> sockets;
        for (int descriptor = 0; descriptor < MAX_WATCHED_DESCRIPTOR; descriptor++) {
            int type = 0;
            socklen_t type_size = sizeof type;
            sockaddr_storage peer = {};
            socklen_t peer_size = sizeof peer;
            struct stat status;
            const bool is_network_stream =
                getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM &&
                getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &peer_size) == 0 &&
                peer.ss_family != AF_UNIX;
            if (is_network_stream && fstat(descriptor, &status) == 0) {
                sockets.emplace(descriptor, status.st_ino);
            }
        }
        return sockets;
    }

    std::set<Socket> earlier;
    std::set<Socket> watched;
    Clock::time_point last_check;
};

// What has been declared

// A class of objects or of interactions, with those of its members that the run has named.
template <typename ClassHandle, typename MemberHandle>
struct DeclaredClass {
    std::string name;
    ClassHandle handle;
    std::map<std::string, MemberHandle> members;

    // Reads the names and the values that a packet has from the field `first` on.
    std::map<MemberHandle, hla::VariableLengthData> values_in(const Packet& packet, size_t first) const {
        std::map<MemberHandle, hla::VariableLengthData> values;
        for (size_t index = first; index + 1 < packet.size(); index += 2) {
            values[members.at(packet[index])] = data_of(packet[index + 1]);
        }
        return values;
    }

    void append_values(Packet& packet, const std::map<MemberHandle, hla::VariableLengthData>& values) const {
        for (const auto& member : members) {
            auto value = values.find(member.second);
            if (value != values.end()) {
                packet.push_back(member.first);
                packet.push_back(bytes_of(value->second));
            }
        }
    }
};

using ObjectClass = DeclaredClass<hla::ObjectClassHandle, hla::AttributeHandle>;
using InteractionClass = DeclaredClass<hla::InteractionClassHandle, hla::ParameterHandle>;

hla::AttributeHandleSet attributes_of(const ObjectClass& object_class) {
    hla::AttributeHandleSet attributes;
    for (const auto& member : object_class.members) {
        attributes.insert(member.second);
    }
    return attributes;
}

struct RemoteObject {
    std::string name;
    const ObjectClass* object_class;
    bool is_owner_known;
};

// A failure that is not an exception of the RTI's.
struct Failure {
    std::string name;
    std::string text;
};

// The federate

class Federate : public hla::NullFederateAmbassador {
public:
    // Runs until the run closes the socket, or something fails. Returns the process's exit status.
    int run() {
        int status = 1;
        try {
            serve();
            status = 0;
        } catch (const hla::Exception& exception) {
            channel.send({"failed", step, name_of(exception), narrow(exception.what())});
        } catch (const Failure& failure) {
            channel.send({"failed", step, failure.name, failure.text});
        } catch (const std::exception& exception) {
            channel.send({"failed", step, "Exception", exception.what()});
        }
        // The run may end the bridge as soon as it has read of a failure, so that is sent last.
        leave();
        channel.flush();
        return status;
    }

private:
    void serve() {
        bool has_more_callbacks = false;
        while (!channel.is_closed) {
            for (const Packet& command : channel.receive(has_more_callbacks ? 0 : IDLE_WAIT_MS)) {
                obey(command);
            }
            if (is_joined) {
                step = "receive";
                has_more_callbacks = evoke_callbacks();
            }
            channel.flush();
        }
    }

    bool evoke_callbacks() {
        bool has_more = rti->evokeMultipleCallbacks(0.0, MAX_CALLBACK_TIME_S);
        if (is_lost) {
            throw Failure{"ConnectionLost", loss_description};
        }
        if (server.is_lost()) {
            throw Failure{"ConnectionLost", "the server has closed the connection"};
        }
        report_owners();
        return has_more;
    }

    // Only a lost connection ends the bridge. The RTI's other exceptions concern one command.
    void obey(const Packet& command) {
        step = command.at(0);
        if (step == "join") {
            join(command);
            return;
        }
        try {
            obey_as_member(command);
        } catch (const hla::NotConnected&) {
            throw;
        } catch (const hla::FederateNotExecutionMember&) {
            throw;
        } catch (const hla::Exception& exception) {
            channel.send({"refused", step, name_of(exception), narrow(exception.what())});
        }
    }

    void obey_as_member(const Packet& command) {
        const std::string& verb = command.at(0);
        if (verb == "update") {
            update(command);
        } else if (verb == "advance_time") {
            rti->timeAdvanceRequest(hla::HLAfloat64Time(parse_number(command.at(1))));
        } else if (verb == "send") {
            send_interaction(command);
        } else if (verb == "delete") {
            delete_object(command.at(1));
        } else if (verb == "request") {
            request_attributes(command.at(1));
        } else if (verb == "register_point") {
            rti->registerFederationSynchronizationPoint(widen(command.at(1)), data_of(""));
        } else if (verb == "achieve_point") {
            rti->synchronizationPointAchieved(widen(command.at(1)));
        } else if (verb == "publish_objects" || verb == "subscribe_objects") {
            declare_objects(command);
        } else if (verb == "publish_interactions" || verb == "subscribe_interactions") {
            declare_interactions(command);
        } else if (verb == "end_declarations") {
            channel.send({"declared"});
        }
    }

    // Joining and leaving

    void join(const Packet& command) {
        const std::wstring address = widen(command.at(1));
        federation = widen(command.at(2));
        const std::wstring federate = widen(command.at(3));
        const std::string& lookahead = command.at(4);
        const bool is_constrained = !command.at(5).empty();
        std::vector<std::wstring> modules;
        for (size_t index = 6; index < command.size(); index++) {
            modules.push_back(widen(command[index]));
        }

        step = "connect";
        rti.reset(hla::RTIambassadorFactory().createRTIambassador().release());
        server.before_connecting();
        rti->connect(*this, hla::HLA_EVOKED, address);
        server.after_connecting();
        if (!modules.empty()) {
            step = "create";
            may_destroy_federation = true;
            try {
                rti->createFederationExecution(federation, modules, TIME_IMPLEMENTATION);
                modules.clear();
            } catch (const hla::FederationExecutionAlreadyExists&) {
                // The modules are given with the join, in case the federation lacks some.
            }
        }
        step = "join";
        rti->joinFederationExecution(federate, FEDERATE_TYPE, federation, modules);
        is_joined = true;
        server.after_joining();

        if (is_constrained || !lookahead.empty()) {
            step = "enable_time";
            enable_time(lookahead, is_constrained);
        }
        channel.send({"joined", format_number(logical_time_s)});
    }

    void enable_time(const std::string& lookahead, bool is_constrained) {
        const std::wstring implementation = rti->getTimeFactory()->getName();
        // Portico adds `Factory` to the name.
        if (implementation.find(TIME_IMPLEMENTATION) != 0) {
            throw Failure{"UnsupportedTime", "the federation's logical time is " + narrow(implementation)};
        }
        if (!lookahead.empty()) {
            rti->enableTimeRegulation(hla::HLAfloat64Interval(parse_number(lookahead)));
            wait_for_time();
            is_regulating = true;
        }
        if (is_constrained) {
            rti->enableTimeConstrained();
            wait_for_time();
            // Starts, stops and comments must arrive even while the federation's time stands still.
            rti->enableAsynchronousDelivery();
        }
        // A federate that joins late starts from the time that the regulating federates have reached.
        // Portico refuses to say what that is.
        attempt([&] {
            hla::HLAfloat64Time bound;
            if (rti->queryGALT(bound) && bound.getTime() > logical_time_s && !bound.isFinal()) {
                logical_time_s = bound.getTime();
            }
        });
    }

    void wait_for_time() {
        is_time_enabled = false;
        while (!is_time_enabled) {
            if (!evoke_callbacks()) {
                std::this_thread::sleep_for(std::chrono::milliseconds(IDLE_WAIT_MS));
            }
        }
    }

    // Each step may fail: the RTI may have gone, and the federation may have other members.
    void leave() {
        if (is_joined) {
            attempt([&] { rti->resignFederationExecution(hla::DELETE_OBJECTS_THEN_DIVEST); });
        }
        if (may_destroy_federation) {
            attempt([&] { rti->destroyFederationExecution(federation); });
        }
        if (rti) {
            attempt([&] { rti->disconnect(); });
        }
    }

    template <typename Call>
    static void attempt(Call call) {
        try {
            call();
        } catch (const hla::Exception&) {
        }
    }

    // Declarations

    // Looks a class and its members up. Returns null, and tells the run, if the FOM lacks any of them.
    template <typename Class, typename FindClass, typename FindMember>
    const Class* look_up(const Packet& command, std::map<std::string, Class>& classes, FindClass find_class,
                         FindMember find_member) {
        Class declared;
        declared.name = command.at(1);
        std::string member;
        try {
            declared.handle = find_class(widen(declared.name));
            for (size_t index = 2; index < command.size(); index++) {
                member = command[index];
                declared.members[member] = find_member(declared.handle, widen(member));
            }
        } catch (const hla::NameNotFound&) {
            channel.send({"unknown", declared.name, member});
            return nullptr;
        }
        return &(classes[declared.name] = declared);
    }

    void declare_objects(const Packet& command) {
        const ObjectClass* declared = look_up(
            command, object_classes, [&](const std::wstring& name) { return rti->getObjectClassHandle(name); },
            [&](hla::ObjectClassHandle handle, const std::wstring& name) {
                return rti->getAttributeHandle(handle, name);
            });
        if (!declared) {
            return;
        }
        if (command[0] == "subscribe_objects") {
            rti->subscribeObjectClassAttributes(declared->handle, attributes_of(*declared));
        } else {
            rti->publishObjectClassAttributes(declared->handle, attributes_of(*declared));
        }
    }

    void declare_interactions(const Packet& command) {
        const InteractionClass* declared = look_up(
            command, interaction_classes,
            [&](const std::wstring& name) { return rti->getInteractionClassHandle(name); },
            [&](hla::InteractionClassHandle handle, const std::wstring& name) {
                return rti->getParameterHandle(handle, name);
            });
        if (!declared) {
            return;
        }
        if (command[0] == "subscribe_interactions") {
            rti->subscribeInteractionClass(declared->handle);
        } else {
            rti->publishInteractionClass(declared->handle);
        }
    }

    // Sending

    hla::ObjectInstanceHandle register_object(const std::string& number, const ObjectClass& object_class) {
        hla::ObjectInstanceHandle object = rti->registerObjectInstance(object_class.handle);
        local_objects[number] = object;
        channel.send({"registered", number, narrow(rti->getObjectInstanceName(object))});
        // The RPR FOM has every attribute in receive order, in which a logical time has no effect.
        if (is_regulating) {
            attempt([&] { rti->changeAttributeOrderType(object, attributes_of(object_class), hla::TIMESTAMP); });
        }
        return object;
    }

    void update(const Packet& command) {
        const std::string& number = command.at(1);
        const ObjectClass& object_class = object_classes.at(command.at(2));
        const std::string& time = command.at(3);
        const hla::VariableLengthData tag = data_of(command.at(4));
        const hla::AttributeHandleValueMap values = object_class.values_in(command, 5);

        auto known = local_objects.find(number);
        hla::ObjectInstanceHandle object =
            known != local_objects.end() ? known->second : register_object(number, object_class);
        if (time.empty()) {
            rti->updateAttributeValues(object, values, tag);
        } else {
            rti->updateAttributeValues(object, values, tag, hla::HLAfloat64Time(parse_number(time)));
        }
    }

    void delete_object(const std::string& number) {
        auto known = local_objects.find(number);
        if (known != local_objects.end()) {
            hla::ObjectInstanceHandle object = known->second;
            local_objects.erase(known);
            rti->deleteObjectInstance(object, data_of(""));
        }
    }

    void send_interaction(const Packet& command) {
        const InteractionClass& interaction = interaction_classes.at(command.at(1));
        const std::string& time = command.at(2);
        const hla::VariableLengthData tag = data_of(command.at(3));
        const hla::ParameterHandleValueMap values = interaction.values_in(command, 4);
        if (time.empty()) {
            rti->sendInteraction(interaction.handle, values, tag);
            return;
        }
        if (timestamp_ordered.insert(interaction.name).second) {
            attempt([&] { rti->changeInteractionOrderType(interaction.handle, hla::TIMESTAMP); });
        }
        rti->sendInteraction(interaction.handle, values, tag, hla::HLAfloat64Time(parse_number(time)));
    }

    void request_attributes(const std::string& name) {
        auto handle = remote_handles.find(name);
        if (handle != remote_handles.end()) {
            const ObjectClass& object_class = *remote_objects.at(handle->second).object_class;
            // The object may be deleted while the request is on its way.
            attempt([&] { rti->requestAttributeValueUpdate(handle->second, attributes_of(object_class), data_of("")); });
        }
    }

    // Receiving. Callbacks only take notes, because an RTI may refuse any call from within one.

    void discover(hla::ObjectInstanceHandle object, hla::ObjectClassHandle class_handle, const std::wstring& name) {
        for (const auto& entry : object_classes) {
            if (entry.second.handle == class_handle) {
                remote_objects[object] = RemoteObject{narrow(name), &entry.second, false};
                remote_handles[narrow(name)] = object;
                channel.send({"discovered", narrow(name), entry.first});
            }
        }
    }

    void reflect(hla::ObjectInstanceHandle object, const hla::AttributeHandleValueMap& values,
                 const hla::VariableLengthData& tag, const hla::SupplementalReflectInfo& info) {
        auto known = remote_objects.find(object);
        if (known == remote_objects.end()) {
            return;
        }
        RemoteObject& remote = known->second;
        if (info.hasProducingFederate && !remote.is_owner_known) {
            remote.is_owner_known = true;
            unreported_owners[remote.name] = info.producingFederate;
        }
        Packet packet = {"reflected", remote.name, bytes_of(tag)};
        remote.object_class->append_values(packet, values);
        channel.send(packet);
    }

    void report_owners() {
        for (const auto& owner : unreported_owners) {
            attempt([&] { channel.send({"owned", owner.first, narrow(rti->getFederateName(owner.second))}); });
        }
        unreported_owners.clear();
    }

    void remove(hla::ObjectInstanceHandle object) {
        auto known = remote_objects.find(object);
        if (known != remote_objects.end()) {
            channel.send({"removed", known->second.name});
            remote_handles.erase(known->second.name);
            remote_objects.erase(known);
        }
    }

    void receive(hla::InteractionClassHandle class_handle, const hla::ParameterHandleValueMap& values,
                 const hla::VariableLengthData& tag) {
        for (const auto& entry : interaction_classes) {
            if (entry.second.handle == class_handle) {
                Packet packet = {"received", entry.first, bytes_of(tag)};
                entry.second.append_values(packet, values);
                channel.send(packet);
            }
        }
    }

    void take_enabled_time(const hla::LogicalTime& time) {
        logical_time_s = seconds_of(time);
        is_time_enabled = true;
    }

    // The standard's callbacks. Each kind of message has a form for each way in which it can be ordered.

    using Data = const hla::VariableLengthData&;
    using Time = const hla::LogicalTime&;
    using Attributes = const hla::AttributeHandleValueMap&;
    using Parameters = const hla::ParameterHandleValueMap&;

    void discoverObjectInstance(hla::ObjectInstanceHandle object, hla::ObjectClassHandle class_handle,
                                const std::wstring& name) noexcept override {
        discover(object, class_handle, name);
    }

    void discoverObjectInstance(hla::ObjectInstanceHandle object, hla::ObjectClassHandle class_handle,
                                const std::wstring& name, hla::FederateHandle) noexcept override {
        discover(object, class_handle, name);
    }

    void reflectAttributeValues(hla::ObjectInstanceHandle object, Attributes values, Data tag, hla::OrderType,
                                hla::TransportationType, hla::SupplementalReflectInfo info) noexcept override {
        reflect(object, values, tag, info);
    }

    void reflectAttributeValues(hla::ObjectInstanceHandle object, Attributes values, Data tag, hla::OrderType,
                                hla::TransportationType, Time, hla::OrderType,
                                hla::SupplementalReflectInfo info) noexcept override {
        reflect(object, values, tag, info);
    }

    void reflectAttributeValues(hla::ObjectInstanceHandle object, Attributes values, Data tag, hla::OrderType,
                                hla::TransportationType, Time, hla::OrderType, hla::MessageRetractionHandle,
                                hla::SupplementalReflectInfo info) noexcept override {
        reflect(object, values, tag, info);
    }

    void receiveInteraction(hla::InteractionClassHandle class_handle, Parameters values, Data tag, hla::OrderType,
                            hla::TransportationType, hla::SupplementalReceiveInfo) noexcept override {
        receive(class_handle, values, tag);
    }

    void receiveInteraction(hla::InteractionClassHandle class_handle, Parameters values, Data tag, hla::OrderType,
                            hla::TransportationType, Time, hla::OrderType,
                            hla::SupplementalReceiveInfo) noexcept override {
        receive(class_handle, values, tag);
    }

    void receiveInteraction(hla::InteractionClassHandle class_handle, Parameters values, Data tag, hla::OrderType,
                            hla::TransportationType, Time, hla::OrderType, hla::MessageRetractionHandle,
                            hla::SupplementalReceiveInfo) noexcept override {
        receive(class_handle, values, tag);
    }

    void removeObjectInstance(hla::ObjectInstanceHandle object, Data, hla::OrderType,
                              hla::SupplementalRemoveInfo) noexcept override {
        remove(object);
    }

    void removeObjectInstance(hla::ObjectInstanceHandle object, Data, hla::OrderType, Time, hla::OrderType,
                              hla::SupplementalRemoveInfo) noexcept override {
        remove(object);
    }

    void removeObjectInstance(hla::ObjectInstanceHandle object, Data, hla::OrderType, Time, hla::OrderType,
                              hla::MessageRetractionHandle, hla::SupplementalRemoveInfo) noexcept override {
        remove(object);
    }

    void provideAttributeValueUpdate(hla::ObjectInstanceHandle object, const hla::AttributeHandleSet&,
                                     Data) noexcept override {
        for (const auto& local : local_objects) {
            if (local.second == object) {
                channel.send({"wanted", local.first});
            }
        }
    }

    void announceSynchronizationPoint(const std::wstring& label, Data) noexcept override {
        channel.send({"point_announced", narrow(label)});
    }

    void federationSynchronized(const std::wstring& label, const hla::FederateHandleSet&) noexcept override {
        channel.send({"point_synchronised", narrow(label)});
    }

    // A label that is taken is no failure, since that point is announced to this federate too.
    void synchronizationPointRegistrationFailed(const std::wstring& label,
                                                hla::SynchronizationPointFailureReason reason) noexcept override {
        if (reason != hla::SYNCHRONIZATION_POINT_LABEL_NOT_UNIQUE) {
            channel.send({"refused", "register_point", "RegistrationFailed", narrow(label)});
        }
    }

    void timeRegulationEnabled(Time time) noexcept override {
        take_enabled_time(time);
    }

    void timeConstrainedEnabled(Time time) noexcept override {
        take_enabled_time(time);
    }

    void timeAdvanceGrant(Time time) noexcept override {
        channel.send({"time_granted", format_number(seconds_of(time))});
    }

    void connectionLost(const std::wstring& description) noexcept override {
        is_lost = true;
        loss_description = narrow(description);
    }

    Channel channel;
    ServerWatch server;
    std::unique_ptr<hla::RTIambassador> rti;
    // What the bridge is doing, for the report of a failure.
    std::string step;
    std::wstring federation;
    bool may_destroy_federation = false;
    bool is_joined = false;
    bool is_lost = false;
    std::string loss_description;
    bool is_regulating = false;
    bool is_time_enabled = false;
    double logical_time_s = 0;
    std::map<std::string, ObjectClass> object_classes;
    std::map<std::string, InteractionClass> interaction_classes;
    // The classes of interaction that have been changed to timestamp order.
    std::set<std::string> timestamp_ordered;
    // The run's objects, by the numbers that it has for them.
    std::map<std::string, hla::ObjectInstanceHandle> local_objects;
    std::map<hla::ObjectInstanceHandle, RemoteObject> remote_objects;
    std::map<std::string, hla::ObjectInstanceHandle> remote_handles;
    // The federates that update objects, by the objects' names.
    std::map<std::string, hla::FederateHandle> unreported_owners;
};

// Ends a bridge whose run has gone, even if it is stuck in a call to the RTI.
void end_after_the_run() {
    pollfd closed = {RUN_SOCKET, POLLRDHUP, 0};
    while (poll(&closed, 1, -1) < 0) {
    }
    std::this_thread::sleep_for(RESIGN_TIMEOUT);
    _exit(1);
}

}  // namespace

int main() {
    std::thread(end_after_the_run).detach();
    Federate federate;
    // An RTI's destructors may wait for threads of its own that never end.
    _exit(federate.run());
}
