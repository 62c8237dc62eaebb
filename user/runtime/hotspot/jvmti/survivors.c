#include "user/runtime/hotspot/jvmti/survivors.h"

#include <stdlib.h>

#include "user/runtime/hotspot/jvmti/sampler.h"

static bool follow(struct survivors *survivors, struct jni *jni,
		   const struct queued_message *message)
{
	const struct birth_message *birth = (const void *)message->body;

	if (survivors->count == AGENT_MAX_OBJECTS) {
		CALL(jni, DeleteWeakGlobalRef, message->object);
		return false;
	}
	survivors->all[survivors->count++] = (struct survivor){ .id = birth->id,
								.object = message->object,
								.address = message->address,
								.born_at = birth->time };
	return true;
}

void survivors_take_samples(struct survivors *survivors, struct jni *jni, struct channel *channel)
{
	struct loss_message loss = { .samples = sampler_take_losses() };

	for (struct queued_message *message = sampler_take(), *next; message; message = next) {
		next = message->next;
		if (!message->object || follow(survivors, jni, message))
			channel_send(channel, message->header.type, message->body,
				     message->header.size);
		else
			loss.samples++;
		free(message);
	}
	if (loss.samples)
		channel_send(channel, MESSAGE_LOSS, &loss, sizeof(loss));
}

void survivors_bury(struct survivors *survivors, struct jni *jni, struct channel *channel,
		    size_t index)
{
	struct survivor *survivor = &survivors->all[index];
	struct death_message death = { .id = survivor->id, .alive_at = survivor->alive_at };

	channel_send(channel, MESSAGE_DEATH, &death, sizeof(death));
	CALL(jni, DeleteWeakGlobalRef, survivor->object);
	*survivor = survivors->all[--survivors->count];
}

static void note_alive(struct survivor *survivor, uint64_t time)
{
	if (time >= survivor->born_at)
		survivor->alive_at = MAX(survivor->alive_at, time);
}

void survivors_sweep(struct survivors *survivors, struct jni *jni, struct channel *channel,
		     struct collection_message collection, uint64_t copied_since)
{
	channel_send(channel, MESSAGE_COLLECTION, &collection, sizeof(collection));
	for (size_t i = survivors->count; i-- > 0;) {
		struct survivor *survivor = &survivors->all[i];
		uintptr_t address = address_of(survivor->object);

		/* A concurrent collector clears the slots some time after it has decided to. */
		if (copied_since ? !address : CALL(jni, IsSameObject, survivor->object, NULL)) {
			survivors_bury(survivors, jni, channel, i);
			continue;
		}
		if (address != survivor->address)
			note_alive(survivor, copied_since);
		if (collection.is_full)
			note_alive(survivor, collection.start);
		survivor->address = address;
	}
}

void survivors_clear(struct survivors *survivors, struct jni *jni)
{
	while (survivors->count)
		CALL(jni, DeleteWeakGlobalRef, survivors->all[--survivors->count].object);
}
