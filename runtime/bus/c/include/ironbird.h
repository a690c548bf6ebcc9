/* The C interface to Ironbird's bus. Link with -lironbird_client.
 *
 * A client belongs to one thread at a time; a forked child attaches its own.
 * Strings are UTF-8 and end with a zero. A negative time-out waits for ever. A function that fails
 * returns a negative status, and ironbird_error() then says why. */

#ifndef IRONBIRD_H
#define IRONBIRD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ironbird_status {
    IRONBIRD_OK = 0,
    IRONBIRD_TIMEOUT = -1,    /* No frame, or no answer, in time. */
    IRONBIRD_INVALID = -2,    /* A name, value or argument is wrong. */
    IRONBIRD_REFUSED = -3,    /* The loop refused the message. */
    IRONBIRD_NO_BACKEND = -4, /* None is running, or it has ended. */
    IRONBIRD_FULL = -5,       /* Every seat is taken, or this client's ring is full. */
    IRONBIRD_VERSION = -6,    /* The backend has another layout version. */
    IRONBIRD_FAILED = -7
};

enum ironbird_health { IRONBIRD_LIVE = 0, IRONBIRD_STALE = 1, IRONBIRD_GONE = 2 };
enum ironbird_handling { IRONBIRD_IGNORED = 0, IRONBIRD_HANDLED = 1, IRONBIRD_EATEN = 2 };
enum ironbird_kind {
    IRONBIRD_OBJECT = 0,
    IRONBIRD_FIXED_WING = 1,
    IRONBIRD_MULTIROTOR = 2,
    IRONBIRD_GROUND_VEHICLE = 3,
    IRONBIRD_BALLISTIC = 4
};
enum ironbird_damage {
    IRONBIRD_UNDAMAGED = 0,
    IRONBIRD_SLIGHT = 1,
    IRONBIRD_MODERATE = 2,
    IRONBIRD_DESTROYED = 3
};

/* In flags: it is frozen, crashed or diverged, whatever its velocity says. */
#define IRONBIRD_HALTED 1u

/* One entity, as it lies in shared memory. Body axes are x forward, y right, z down. */
typedef struct ironbird_entity {
    char name[48]; /* A name that fills its array has no zero: print it with "%.48s". */
    char display_name[48];
    uint32_t id;
    uint32_t parent; /* 0 for none. */
    uint32_t schema;
    uint32_t first_value;
    uint32_t flags;
    uint16_t kind;
    uint16_t damage;
    uint16_t dis_type[8];
    double position_ecef_m[3];
    double velocity_ecef_mps[3];
    double acceleration_ecef_mps2[3];
    double ecef_from_body[4]; /* A unit quaternion: x, y, z, w. */
    double body_rates_radps[3];
} ironbird_entity;

typedef struct ironbird_frame {
    uint64_t instance;    /* Differs for every run of the backend. */
    uint64_t sequence;    /* Counts published frames from 1. */
    uint64_t deadline_ns; /* On CLOCK_MONOTONIC. */
    size_t entity_count;
    const ironbird_entity *entities; /* In rising order of id. */
} ironbird_frame;

/* One drone of a swarm or the show, north, east and down of its swarm's origin. */
typedef struct ironbird_drone {
    float position_ned_m[3];
    float velocity_ned_mps[3];
    float ned_from_body[4]; /* A unit quaternion: x, y, z, w. */
    float battery;          /* The share that is left. */
    uint8_t light[3];       /* Red, green and blue. */
    uint8_t status;         /* 1 on the ground, 2 saturated, 4 crashed. */
} ironbird_drone;

typedef struct ironbird_swarm {
    char name[16];  /* With no zero at its end if it is full. */
    uint32_t first; /* How many drones the swarms before it have. */
    uint32_t count;
    double time_s; /* As sim.time_s counts. */
    double origin_ecef_m[3];
    double ecef_from_ned[4];
    float centre_ned_m[3]; /* Of a sphere that a camera should show. */
    float radius_m;
} ironbird_swarm;

typedef struct ironbird_client ironbird_client;
typedef struct ironbird_mapping ironbird_mapping;

/* Gets a message's name, its fields as a JSON object and its sender's seat (-1 for the loop), and
 * returns an ironbird_handling. It may call any function here except ironbird_wait,
 * ironbird_set_rate and ironbird_detach; ironbird_dispatch then does nothing. */
typedef int (*ironbird_handler)(void *user, const char *name, const char *json, int seat);

/* Why this thread's last failing call failed. */
const char *ironbird_error(void);

/* Takes a seat, waiting for a backend to appear. A null bus is $IRONBIRD_BUS, or "default". */
int ironbird_attach(const char *bus, double timeout_s, ironbird_client **client);
void ironbird_detach(ironbird_client *client);

/* Returns an ironbird_health. */
int ironbird_health(ironbird_client *client);

/* Makes ironbird_wait return this often, instead of for every frame. */
int ironbird_set_rate(ironbird_client *client, double rate_hz);

/* Sleeps until a new frame is due. If the backend is restarted, it moves to the new one. */
int ironbird_wait(ironbird_client *client, double timeout_s);

/* Pins the newest frame, for as long as you like. Until ironbird_frame_end, the entities do not
 * change, and every property that you get is of that frame. */
int ironbird_frame_begin(ironbird_client *client, ironbird_frame *frame);
int ironbird_frame_end(ironbird_client *client);

/* Copies the swarm of this name, or "show", and up to room of its drones. drones may be null. */
int ironbird_swarm_copy(ironbird_client *client, const char *name, ironbird_swarm *swarm,
                        ironbird_drone *drones, size_t room);

/* A path is a property, NAME.data.KEY or attribute.KEY. Switches are 0 and 1. Setting returns
 * once the loop has applied the value, within 2 s. */
int ironbird_get(ironbird_client *client, const char *path, double *value);
int ironbird_set(ironbird_client *client, const char *path, double value);
int ironbird_set_json(ironbird_client *client, const char *path, const char *json);

/* Each gives a JSON object with a key for each path that fits the pattern: its value, or its type,
 * unit and description. The text lasts until this client's next call of either. */
int ironbird_get_json(ironbird_client *client, const char *pattern, const char **json);
int ironbird_describe(ironbird_client *client, const char *pattern, const char **json);

/* Sends a message whose fields are a JSON object. ironbird_send never waits. ironbird_request
 * waits until the loop has taken the message, and fails if it was refused. */
int ironbird_send(ironbird_client *client, const char *name, const char *json);
int ironbird_request(ironbird_client *client, const char *name, const char *json, double timeout_s);

/* Handlers run in the order of subscription, until one eats the message: at once for this client's
 * own messages, and in ironbird_dispatch for others'. id and lost may be null; lost gets the
 * number of journal entries that were overwritten before this call. */
int ironbird_subscribe(ironbird_client *client, const char *pattern, ironbird_handler handler,
                       void *user, uint64_t *id);
int ironbird_unsubscribe(ironbird_client *client, uint64_t id);
int ironbird_dispatch(ironbird_client *client, uint64_t *lost);

/* For bindings to languages with a garbage collector: keeps the present frames' memory readable,
 * though not unchanging, after the client has left it. */
ironbird_mapping *ironbird_mapping_keep(ironbird_client *client);
void ironbird_mapping_drop(ironbird_mapping *mapping);

#ifdef __cplusplus
}
#endif

#endif
