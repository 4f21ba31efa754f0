/* The rows of the back end's table that involve two GPUs. */
#ifndef YOKE_BACKEND_CUDA_PEER_H
#define YOKE_BACKEND_CUDA_PEER_H

#include "backend/backend.h"

peer_access peer_enable(processor *p, processor *peer, failure *why);
void peer_disable(processor *p, processor *peer);
bool peer_copy(processor *p, processor *peer, backend_stream *stream, const copy_block *block, failure *why);

#endif
