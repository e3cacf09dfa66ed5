// The dual active-set method for rows shift[plus] − shift[minus] ≥ gap, with no factorisation.
//
// It keeps mass·shift = Σ multipliers at every node, with multipliers ≥ 0 and each active row
// tight. Active rows form a forest, and bounds tie a tree to the ground, which cannot move. A force
// on a free tree moves it whole, and each edge carries what the subtree behind it needs to keep up.
#pragma once

#include <span>
#include <vector>

#include "model/term.hpp"

namespace ontonet {

struct Link {
  int plus, minus;  // nodes; kNone is the ground
  double gap;
  int a, b;  // for the caller: what the row stands for
};

class Forest {
 public:
  // Nodes of mobility 0 must be given as the ground.
  Forest(const Eigen::VectorXd& mobility, Budget& budget);

  double shift(int node) const { return node == kNone ? 0 : nodes_[node].shift; }
  double violation(const Link& link) const {
    return link.gap - shift(link.plus) + shift(link.minus);
  }
  // Of the node's tree, when that was last walked.
  int tree_size(int node) const { return node == kNone ? 0 : nodes_[node].tree_size; }
  double cost() const { return cost_; }

  // Makes a violated row tight. If it closes a cycle that cannot give, nothing is left pushing for
  // it, and cycle() lists the edges that block it.
  bool enforce(const Link& link);
  const std::vector<int>& cycle() const { return cycle_; }
  void release(int edge);

  // Starts again from those of the given rows that push, when all are held tight.
  void restart(std::span<const Link> guess);

  int edges() const { return static_cast<int>(edges_.size()); }
  bool is_active(int edge) const { return edges_[edge].active; }
  const Link& link(int edge) const { return edges_[edge].link; }
  double multiplier(int edge) const { return edges_[edge].multiplier; }

  // Changes after begin_trial() can be undone.
  void begin_trial();
  void end_trial(bool keep);

  std::vector<int> moved;  // nodes, for the caller to clear

 private:
  struct Node {
    double shift = 0, mass = 0;
    int first = kNone;  // edge ends are numbered 2·edge for plus, and 2·edge + 1 for minus
    int tree_size = 1;
  };
  struct Edge {
    Link link;
    double multiplier = 0;
    int next[2] = {kNone, kNone};
    bool active = true;
  };
  // A node reached by a walk, through the edge end `end` from the step `parent`.
  struct Step {
    int node, end, parent;
    double force;  // on the subtree behind it; then the rate of the edge's multiplier
  };
  struct Tree {
    int begin = 0, end = 0;
    int ground = kNone, sought = kNone;  // steps
    double mass = 0, speed = 0;
  };

  int node_at(int end) const {
    return end & 1 ? edges_[end / 2].link.minus : edges_[end / 2].link.plus;
  }
  Tree walk(int root, int sought = kNone);
  void spread(const Tree& tree, double force);
  double push(const Link& link, double sense, double most);
  void balance(int root, std::vector<int>& unbalanced);
  void attach(const Link& link, double multiplier);
  void cut(int edge);
  Node& edit_node(int node);
  Edge& edit_edge(int edge);

  Budget& budget_;
  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<int> spare_edges_, cycle_;
  std::vector<Step> steps_;
  double cost_ = 0;

  bool in_trial_ = false;
  double cost_before_ = 0;
  std::vector<std::pair<int, Node>> node_log_;
  std::vector<std::pair<int, Edge>> edge_log_;
  std::vector<int> spare_before_;
};

}  // namespace ontonet
