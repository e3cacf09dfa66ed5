// A problem with soft terms has two others beside it, whose answers are good places to begin.
#pragma once

#include "model/problem.hpp"

namespace ontonet {

class Variant {
 public:
  enum class Soft { hardened, dropped };
  Variant(const Problem& given, Soft soft);
  Variant(const Variant&) = delete;

  Problem problem;

 private:
  std::vector<Group> groups_;
};

}  // namespace ontonet
