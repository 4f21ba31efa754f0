/* Managed pages may be on any GPU, whichever one allocated them, and the driver brings them over any link that it
 * believes in. A copy must not let it use one that has not been proved. */
#ifndef YOKE_TRANSFER_MANAGED_H
#define YOKE_TRANSFER_MANAGED_H

#include "transfer/transfer.h"

/* Leaves a request's managed ends as they are if its GPU may reach for their pages. Otherwise it renames them as
 * memory of a kind that goes through the host. */
void managed_reroute(yoke_team *team, transfer_request *request);

#endif
