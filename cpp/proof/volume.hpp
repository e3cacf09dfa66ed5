// Bodies that do not overlap cannot have more volume than the room that holds them.
#pragma once

#include "proof/evidence.hpp"

namespace ontonet {

// The crowd's volume as a share of its room's, where each is grown by half the group's gap; or 0 if
// the rules do not keep all of it apart and in that room.
double crowding(const Problem& problem, const Crowd& crowd, const Context& context);

}  // namespace ontonet
