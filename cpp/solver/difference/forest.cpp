#include "solver/difference/forest.hpp"

#include "runtime/groups.hpp"

namespace ontonet {

Forest::Forest(const Eigen::VectorXd& mobility, Budget& budget)
    : budget_(budget), nodes_(mobility.size()) {
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (mobility[node] > 0) nodes_[node].mass = 1 / mobility[node];
  }
}

Forest::Node& Forest::edit_node(int node) {
  if (in_trial_) node_log_.emplace_back(node, nodes_[node]);
  return nodes_[node];
}

Forest::Edge& Forest::edit_edge(int edge) {
  if (in_trial_) edge_log_.emplace_back(edge, edges_[edge]);
  return edges_[edge];
}

void Forest::begin_trial() { in_trial_ = true, cost_before_ = cost_; }

void Forest::end_trial(bool keep) {
  if (!keep) {
    for (auto entry = node_log_.rbegin(); entry != node_log_.rend(); ++entry)
      nodes_[entry->first] = entry->second;
    for (auto entry = edge_log_.rbegin(); entry != edge_log_.rend(); ++entry)
      edges_[entry->first] = entry->second;
    cost_ = cost_before_;
  }
  // Edges that the trial took or cut are spare again if they ended inactive.
  std::ranges::sort(spare_before_);
  spare_before_.erase(std::unique(spare_before_.begin(), spare_before_.end()), spare_before_.end());
  for (int edge : spare_before_) {
    if (!edges_[edge].active) spare_edges_.push_back(edge);
  }
  in_trial_ = false;
  node_log_.clear(), edge_log_.clear(), spare_before_.clear();
}

void Forest::attach(const Link& link, double multiplier) {
  if (spare_edges_.empty()) {
    spare_edges_.push_back(edges());
    edges_.push_back({.link = link, .active = false});
  }
  const int index = spare_edges_.back();
  spare_edges_.pop_back();
  if (in_trial_) spare_before_.push_back(index);
  Edge& edge = edit_edge(index) = {link, multiplier};
  for (int end : {2 * index, 2 * index + 1}) {
    if (node_at(end) != kNone)
      edge.next[end & 1] = std::exchange(edit_node(node_at(end)).first, end);
  }
}

void Forest::cut(int edge) {
  for (int end : {2 * edge, 2 * edge + 1}) {
    if (node_at(end) == kNone) continue;
    int* slot = &edit_node(node_at(end)).first;
    while (*slot != end) slot = &edit_edge(*slot / 2).next[*slot & 1];
    *slot = edges_[edge].next[end & 1];
  }
  edit_edge(edge).active = false;
  (in_trial_ ? spare_before_ : spare_edges_).push_back(edge);
}

// Appends the root's tree to steps_, parents first. The ground is a leaf.
Forest::Tree Forest::walk(int root, int sought) {
  Tree tree{static_cast<int>(steps_.size())};
  if (root != kNone) steps_.push_back({root, kNone, kNone, 0});
  for (int at = tree.begin; at < static_cast<int>(steps_.size()); ++at) {
    const int node = steps_[at].node, arrival = steps_[at].end;
    if (node == kNone) {
      tree.ground = at;
      continue;
    }
    if (node == sought) tree.sought = at;
    tree.mass += nodes_[node].mass;
    for (int end = nodes_[node].first; end != kNone; end = edges_[end / 2].next[end & 1]) {
      if (end != arrival) steps_.push_back({node_at(end ^ 1), end ^ 1, at, 0});
    }
  }
  tree.end = static_cast<int>(steps_.size());
  budget_.spend(tree.end - tree.begin);
  return tree;
}

// Given the outside force on each step, whose sum is `force`, leaves each edge's multiplier in its
// step.
void Forest::spread(const Tree& tree, double force) {
  if (tree.ground != kNone) steps_[tree.ground].force = -force;
  for (int at = tree.end - 1; at > tree.begin; --at) {
    Step& step = steps_[at];
    if (tree.speed != 0) step.force -= nodes_[step.node].mass * tree.speed;
    steps_[step.parent].force += step.force;
    if (!(step.end & 1)) step.force *= -1;
  }
}

// Raises the row's multiplier (sense 1) until the row is tight, or lowers it (sense −1), by at most
// `most`. Cuts each edge whose multiplier reaches 0 on the way. Returns the change; if a cycle
// blocks it, cycle_ is set.
double Forest::push(const Link& link, double sense, double most) {
  for (double done = 0;;) {
    steps_.clear();
    Tree trees[2] = {walk(link.plus, link.minus), {}};
    const bool same = trees[0].sought != kNone;
    if (!same) trees[1] = walk(link.minus);
    for (int k = 0; k < 2; ++k) {
      Tree& tree = trees[k];
      if (tree.begin == tree.end) continue;
      const double force = k == 0 ? sense : -sense;
      steps_[tree.begin].force = force;
      if (same) steps_[tree.sought].force = -force;
      if (!same && tree.ground == kNone) tree.speed = force / tree.mass;
      spread(tree, same ? 0 : force);
    }

    const double speed = trees[0].speed - trees[1].speed;
    double amount = most - done;
    if (speed > 0) amount = std::max(violation(link), 0.0) / speed;
    int leaving = kNone;
    for (const Step& step : steps_) {
      if (step.end != kNone && step.force < -1e-12 &&
          edges_[step.end / 2].multiplier < -amount * step.force) {
        leaving = step.end / 2;
        amount = std::max(edges_[leaving].multiplier, 0.0) / -step.force;
      }
    }
    if (amount == kInfinity) {
      for (const Step& step : steps_) {
        if (step.end != kNone && step.force > 0) cycle_.push_back(step.end / 2);
      }
      if (cycle_.empty()) cycle_.push_back(kNone);
      return done;
    }

    for (const Tree& tree : trees) {
      const double move = amount * tree.speed;
      for (int at = tree.begin; at < tree.end; ++at) {
        const Step& step = steps_[at];
        if (step.end != kNone && step.force != 0)
          edit_edge(step.end / 2).multiplier += amount * step.force;
        if (move == 0) continue;
        Node& node = edit_node(step.node);
        cost_ += node.mass * move * (2 * node.shift + move);
        node.shift += move;
        node.tree_size = static_cast<int>(steps_.size());
        moved.push_back(step.node);
      }
    }
    done += amount;
    if (leaving == kNone) return done;
    cut(leaving);
  }
}

bool Forest::enforce(const Link& link) {
  cycle_.clear();
  const double multiplier = push(link, 1, kInfinity);
  if (cycle_.empty()) {
    attach(link, multiplier);
    return true;
  }
  std::erase(cycle_, kNone);
  if (multiplier > 0) push(link, -1, multiplier);
  return false;
}

void Forest::release(int edge) {
  const Edge released = edges_[edge];
  cut(edge);
  push(released.link, -1, std::max(released.multiplier, 0.0));
}

// Places a tree with all its rows tight, and cuts the rows that would have to pull.
void Forest::balance(int root, std::vector<int>& unbalanced) {
  steps_.clear();
  const Tree tree = walk(root);
  double origin = 0;
  nodes_[root].shift = 0;
  for (int at = 1; at < tree.end; ++at) {
    const Step& step = steps_[at];
    const double gap = edges_[step.end / 2].link.gap;
    const double place = nodes_[steps_[step.parent].node].shift + (step.end & 1 ? -gap : gap);
    if (step.node == kNone) {
      origin = place;
    } else {
      nodes_[step.node].shift = place;
      if (tree.ground == kNone) origin += nodes_[step.node].mass * place / tree.mass;
    }
  }
  double force = 0;
  for (Step& step : steps_) {
    if (step.node == kNone) continue;
    Node& node = nodes_[step.node];
    node.shift -= origin;
    node.tree_size = tree.end;
    force += step.force = -node.mass * node.shift;
  }
  spread(tree, force);
  bool whole = true;
  for (int at = 1; at < tree.end; ++at) {
    const Step& step = steps_[at];
    if ((edges_[step.end / 2].multiplier = step.force) >= 0) continue;
    cut(step.end / 2);
    if (step.node != kNone) unbalanced.push_back(step.node);
    whole = false;
  }
  if (!whole) unbalanced.push_back(root);
}

void Forest::restart(std::span<const Link> guess) {
  const int ground = static_cast<int>(nodes_.size());
  for (Node& node : nodes_) node = {.mass = node.mass};
  edges_.clear(), spare_edges_.clear();
  Components trees(ground + 1);
  auto place = [&](int node) { return node == kNone ? ground : node; };
  for (const Link& link : guess) {
    if (trees.join(place(link.plus), place(link.minus))) attach(link, 0);
  }
  // Trees that share only the ground are balanced apart.
  std::vector<int> unbalanced;
  std::vector<bool> seen(ground);
  for (int root = 0; root < ground; ++root) {
    if (seen[root] || nodes_[root].first == kNone) continue;
    balance(root, unbalanced);
    for (const Step& step : steps_) {
      if (step.node != kNone) seen[step.node] = true;
    }
    while (!unbalanced.empty()) {
      const int next = unbalanced.back();
      unbalanced.pop_back();
      balance(next, unbalanced);
    }
  }
  cost_ = 0;
  for (const Node& node : nodes_) cost_ += node.mass * square(node.shift);
}

}  // namespace ontonet
