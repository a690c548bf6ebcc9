/* The C interface to Ironbird's bus. Link with -lironbird_client.
 *
 * A client belongs to one thread at a time, and a forked child attaches a client of its own.
 * Strings are UTF-8 and end with a zero. A negative time-out waits for ever. A function that fails
 * returns a negative ironbird_status, and ironbird_error() then says why.
 *
 * This file is generated from runtime/bus/c/src. Do not edit it. */

#ifndef IRONBIRD_H
#define IRONBIRD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ironbird_client ironbird_client;
typedef struct ironbird_mapping ironbird_mapping;
typedef struct ironbird_entity ironbird_entity;
typedef struct ironbird_frame ironbird_frame;
typedef struct ironbird_drone ironbird_drone;
typedef struct ironbird_swarm ironbird_swarm;

/** The bit in an entity's flags that says it is frozen, crashed or diverged, whatever its velocity. */
#define IRONBIRD_HALTED 1u

/**
 * The bit in an entity's flags that says it has left. Among many entities of other simulators,
 * its record stays in the frames for a moment.
 */
#define IRONBIRD_REMOVED 2u

/** What a function returns. Every failure is negative. */
enum ironbird_status {
    /** The call has succeeded. */
    IRONBIRD_OK = 0,
    /** No frame, or no answer, came in time. */
    IRONBIRD_TIMEOUT = -1,
    /** A name, value or argument is wrong. */
    IRONBIRD_INVALID = -2,
    /** The loop refused the message. */
    IRONBIRD_REFUSED = -3,
    /** No backend is running, or it has ended. */
    IRONBIRD_NO_BACKEND = -4,
    /** Every client slot (seat) is taken, or this client's ring is full. */
    IRONBIRD_FULL = -5,
    /** The backend has another layout version. */
    IRONBIRD_VERSION = -6,
    /** The call has failed for any other reason. */
    IRONBIRD_FAILED = -7
};

/** Whether the newest frame is up to date. */
enum ironbird_health {
    /** Frames are arriving. */
    IRONBIRD_LIVE = 0,
    /** The backend exists, but has stopped publishing. */
    IRONBIRD_STALE = 1,
    /** The backend has ended or died. */
    IRONBIRD_GONE = 2
};

/** What a handler has done with a message. */
enum ironbird_handling {
    /** The message was of no interest to the handler. */
    IRONBIRD_IGNORED = 0,
    /** The handler acted on the message, and later handlers get it too. */
    IRONBIRD_HANDLED = 1,
    /** The handler acted on the message, and no later handler gets it. */
    IRONBIRD_EATEN = 2
};

/** The values of an entity's kind. */
enum ironbird_kind {
    IRONBIRD_OBJECT = 0,
    IRONBIRD_FIXED_WING = 1,
    IRONBIRD_MULTIROTOR = 2,
    IRONBIRD_GROUND_VEHICLE = 3,
    IRONBIRD_BALLISTIC = 4
};

/** The values of an entity's damage. */
enum ironbird_damage {
    IRONBIRD_UNDAMAGED = 0,
    IRONBIRD_SLIGHT = 1,
    IRONBIRD_MODERATE = 2,
    IRONBIRD_DESTROYED = 3
};

/** One entity, as it lies in shared memory. Body axes are x forward, y right and z down. */
struct ironbird_entity {
    /** The name in paths. A name that fills its array has no zero, so print it with "%.48s". */
    char name[48];
    /** The name that is shown to people. It too has no zero if it fills its array. */
    char display_name[48];
    /** The number by which messages refer to the entity. */
    uint32_t id;
    /** The id of the entity that this one belongs to, or 0 for none. */
    uint32_t parent;
    /** The number of the bus's property list that describes the entity's values. */
    uint32_t schema;
    /** The index of the entity's first value among the frame's values. */
    uint32_t first_value;
    /** The status bits IRONBIRD_HALTED and IRONBIRD_REMOVED. */
    uint32_t flags;
    /** An ironbird_kind. */
    uint16_t kind;
    /** An ironbird_damage. */
    uint16_t damage;
    /** The entity's type in DIS: kind, domain, country, category, subcategory, specific, extra, 0. */
    uint16_t dis_type[8];
    /** The position of the centre of gravity. */
    double position_ecef_m[3];
    /** The velocity relative to the Earth. */
    double velocity_ecef_mps[3];
    /** The acceleration relative to the Earth. */
    double acceleration_ecef_mps2[3];
    /** The attitude, as a unit quaternion: x, y, z, w. */
    double ecef_from_body[4];
    /** The roll, pitch and yaw rates, relative to the Earth. */
    double body_rates_radps[3];
};

/** A frame that ironbird_frame_begin has pinned. */
struct ironbird_frame {
    /** A number that differs for every run of the backend. */
    uint64_t instance;
    /** The number of the frame among those published, from 1. */
    uint64_t sequence;
    /** When the frame was due, on CLOCK_MONOTONIC. */
    uint64_t deadline_ns;
    /** How many entities the frame has. */
    size_t entity_count;
    /** The entities in shared memory, in rising order of id. */
    const struct ironbird_entity *entities;
};

/** A swarm or the show, without its drones. */
struct ironbird_swarm {
    /** The swarm's name. It has no zero if it fills its array. */
    char name[16];
    /** How many drones the swarms before this one have. */
    uint32_t first;
    /** How many drones this swarm has. */
    uint32_t count;
    /** The time that the drones are at, as sim.time_s counts. */
    double time_s;
    /** The origin of the drones' positions. */
    double origin_ecef_m[3];
    /** The axes at the origin, as a unit quaternion: x, y, z, w. */
    double ecef_from_ned[4];
    /** The centre of the sphere that a camera should show. */
    float centre_ned_m[3];
    /** The radius of that sphere. */
    float radius_m;
};

/**
 * A handler gets a message's name, its fields as a JSON object, and the number of its sender's
 * client slot (seat), which is -1 for the loop. It returns an ironbird_handling.
 *
 * It may call any function here except ironbird_wait, ironbird_set_rate and ironbird_detach.
 * Inside a handler, ironbird_dispatch does nothing.
 */
typedef int (*ironbird_handler)(void *user, const char *name, const char *json, int seat);

/** One drone of a swarm or of the show. Vectors are north, east and down at its swarm's origin. */
struct ironbird_drone {
    /** The position, from the swarm's origin. */
    float position_ned_m[3];
    /** The velocity over the ground. */
    float velocity_ned_mps[3];
    /** The attitude, as a unit quaternion: x, y, z, w. */
    float ned_from_body[4];
    /** The share of the battery's charge that is left. */
    float battery;
    /** The light's red, green and blue. */
    uint8_t light[3];
    /** Status bits: 1 for on the ground, 2 for saturated, and 4 for crashed. */
    uint8_t status;
};

/** Says why this thread's last failing call failed. */
const char *ironbird_error(void);

/**
 * Takes a client slot (seat) on a bus, and waits up to timeout_s for a backend to appear. A null
 * bus means $IRONBIRD_BUS, or else "default".
 */
int ironbird_attach(const char *bus, double timeout_s, ironbird_client **client);

/** Gives up the client's slot and frees the client. It does nothing if client is null. */
void ironbird_detach(ironbird_client *client);

/** Returns an ironbird_health. */
int ironbird_health(ironbird_client *client);

/** Makes ironbird_wait return this often, instead of for every frame. */
int ironbird_set_rate(ironbird_client *client, double rate_hz);

/** Sleeps until a new frame is due. If the backend is restarted, the client moves to the new one. */
int ironbird_wait(ironbird_client *client, double timeout_s);

/**
 * Pins the newest frame, for as long as you like. Until ironbird_frame_end, the entities do not
 * change, and every property that you get is of that frame.
 */
int ironbird_frame_begin(ironbird_client *client, struct ironbird_frame *frame);

/** Releases the frame that ironbird_frame_begin has pinned. Its entities must not be read any more. */
int ironbird_frame_end(ironbird_client *client);

/**
 * Copies the swarm with this name, which is "show" for the show. It also copies the swarm's drones,
 * but no more than room of them. drones may be null.
 */
int ironbird_swarm_copy(ironbird_client *client,
                        const char *name,
                        struct ironbird_swarm *swarm,
                        struct ironbird_drone *drones,
                        size_t room);

/** Gets a number. A path is a property, NAME.data.KEY or attribute.KEY. A switch is 0 or 1. */
int ironbird_get(ironbird_client *client, const char *path, double *value);

/**
 * Sets a path to a number, or a switch to 0 or 1. It returns once the loop has applied the value,
 * and waits up to 2 s for that.
 */
int ironbird_set(ironbird_client *client, const char *path, double value);

/** Works as ironbird_set, for a value of any type that is given as JSON. */
int ironbird_set_json(ironbird_client *client, const char *path, const char *json);

/**
 * Gives a JSON object with the value of each path that matches the pattern. The text lasts until
 * this client's next call of ironbird_get_json or ironbird_describe.
 */
int ironbird_get_json(ironbird_client *client, const char *pattern, const char **json);

/**
 * Gives a JSON object with the type, unit and description of each path that matches the pattern.
 * The text lasts until this client's next call of ironbird_get_json or ironbird_describe.
 */
int ironbird_describe(ironbird_client *client, const char *pattern, const char **json);

/** Sends a message whose fields are a JSON object. It never waits. */
int ironbird_send(ironbird_client *client, const char *name, const char *json);

/**
 * Works as ironbird_send, but waits until the loop has taken the message. It fails if the message
 * was refused.
 */
int ironbird_request(ironbird_client *client,
                     const char *name,
                     const char *json,
                     double timeout_s);

/**
 * Calls handler, with user, for each message whose name matches the pattern. Handlers run in the
 * order of their subscription, until one eats the message. They run at once for this client's
 * messages, and in ironbird_dispatch for those of others.
 *
 * id gets a number for ironbird_unsubscribe, and may be null.
 */
int ironbird_subscribe(ironbird_client *client,
                       const char *pattern,
                       ironbird_handler handler,
                       void *user,
                       uint64_t *id);

/** Removes the handler to which ironbird_subscribe gave this id. */
int ironbird_unsubscribe(ironbird_client *client, uint64_t id);

/**
 * Runs the handlers for all that others have sent. lost gets the number of journal entries that
 * were overwritten before this call, and may be null.
 */
int ironbird_dispatch(ironbird_client *client, uint64_t *lost);

/**
 * Keeps the memory of the present backend's frames readable, though not unchanging, after the
 * client has left it. This is for bindings to languages with a garbage collector.
 */
ironbird_mapping *ironbird_mapping_keep(ironbird_client *client);

/** Ends what ironbird_mapping_keep began. It does nothing if mapping is null. */
void ironbird_mapping_drop(ironbird_mapping *mapping);

#ifdef __cplusplus
}
#endif

#endif
