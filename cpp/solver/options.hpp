// The solver's budgets and thresholds. None bears on whether a claim is true, only on how much
// is found, and how soon. Work is counted in units of about one evaluation of one term, and
// `effort=` scales it. A size is a body's smallest extent.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ontonet::options {

namespace plan {
// Up to this many objects, a short search on the whole scene costs less than splitting it.
inline constexpr int kQuickObjects = 24, kQuickTerms = 1000;
inline constexpr double kQuickWork = 30'000;
// Movable objects. The search rarely finishes on more than the first, and is not tried on more than
// the second, nor on more variables or terms than the third.
inline constexpr int kRoomSized = 24, kLargestSearched = 48, kLargestSearchedArrays = 4096;
// With no sides to choose, the sparse method is quicker beyond this many terms.
inline constexpr int kLargestDense = 100;
// A scene's hard spots share the first, and each has at least the second.
inline constexpr double kSearchWork = 20'000'000, kLeastSearchWork = 20'000;
// Shares of that: to find sides for a local method; to find any answer; once there is known to be
// none.
inline constexpr double kGuessShare = 1.0 / 400, kLastResortShare = 0.25, kAftermathShare = 0.05;
inline constexpr double kMostEffort = 1 << 20;  // each doubling up to it is another solve
// Objects. Threads cost more than they save on fewer.
inline constexpr int kWorthThreads = 200;
// The share by which Newton steps may raise the cost of an answer that used its tolerances.
inline constexpr double kFinishingRise = 1e-3;
// Rounds of setting a tight difference exactly, for each term.
inline constexpr int kSnapsPerTerm = 8;
inline constexpr int kSnapSweeps = 30;  // over the rows that miss by more than their rounding
}  // namespace plan

namespace conflict {
inline constexpr int kRounds = 6;  // of softening a conflict to find the next
// Terms. A larger suspect is not searched; beyond the others, a stall is a crowd with no few
// culprits.
inline constexpr std::size_t kLargestSuspect = 2000, kLargestGuess = 20, kMostGuesses = 100;
inline constexpr double kProofWork = 300'000,
                        kShrinkWork = 3'000'000;     // for one proof; for a round
inline constexpr double kConvexShrinkWork = 20'000;  // a ray is nearly minimal as it is
inline constexpr int kRestarts = 12;                 // before a local solve counts as failed
// Of a blamed term and of an overfull group, as a share of their objects' mobility.
inline constexpr double kSoftness = 1e-3, kCrowdSoftness = 0.1;
inline constexpr std::size_t kWorstListed = 10;  // violations, where nothing better is known
}  // namespace conflict

namespace search {
inline constexpr int kDeepest = 2000;         // decisions, which the stack must hold
inline constexpr double kSameCost = 1e-10;    // a branch must beat the best by this share
inline constexpr double kNegligible = 1e-10;  // a rate of change, in rows of length 1
// Shares of a term's tolerance that are left alone. A tangent leaves an error in position of about
// the root of its violation, so it aims nearer.
inline constexpr double kStraightShare = 0.5, kTangentShare = 0.005;
inline constexpr std::size_t kMostMultipliers = 16'000'000;  // kept as evidence: 256 MB
inline constexpr double kRoundedRate = 1e-13;                // of its parts: a sum this small is 0
// A dive among whole numbers may never end, so it first stops after this many splits for each, and
// these more. The limit then doubles.
inline constexpr int kSplitsEach = 2, kMoreSplits = 8;
inline constexpr double kDeepening =
    1.25;  // the charges that a round may pay grow at least so much
inline constexpr std::int64_t kTieWork = 100'000;  // to find the most typical of equal answers
}  // namespace search

namespace forest {
inline constexpr double kWork = 20'000'000;  // and, for each object or term:
inline constexpr double kWorkEach = 2000, kWorkEachWithPairs = 50'000;
inline constexpr double kSkin = 0.4;  // a box's neighbours lie within this share of its extents
inline constexpr double kMostStrikes = 10;  // on a side, before its cycle is given up
inline constexpr double kHopeful = 2;  // a flip is tried if it is no deeper than this many pushes
inline constexpr std::int64_t kTrialWork = 600;  // for one flip
inline constexpr int kFlipPasses = 2;
inline constexpr double kDrift = 1e-13;  // of a shift, after many moves
}  // namespace forest

// Lengths are in a polyhedron's units, in which the largest violation at the start is about 1.
namespace sparse {
// Entries. A column is long if it has a tenth of the rows, within these limits, unless rows are
// few.
inline constexpr int kShortColumn = 40, kLongColumn = 200, kFewRows = 100;
inline constexpr std::size_t kLargestFactor = 150'000'000;  // entries: under 2 GB
inline constexpr double kHeaviestFactor = 1e11;             // multiplications: about a minute
inline constexpr double kProductsWorthAFactor = 60;
inline constexpr int kMostProducts = 2000, kRefinements = 3;  // in one solve
inline constexpr double kIteratedPrecision = 1e-7;
// Shares added to the diagonal, so that rounding cannot make a pivot 0.
inline constexpr double kDiagonalShift = 1e-14, kLongShift = 1e-11;

// Gaps, as shares of the cost: enough for the checker; and as near as doubles get.
inline constexpr double kNearGap = 2e-7, kExactGap = 1e-10;
inline constexpr double kExactShare = 1e-13;  // of a row's terms, by which an exact answer may miss

// Newton steps finish at once on most problems, and wander on degenerate ones. So they go on
// at first only while they do well, and at length only after the interior point has failed.
inline constexpr int kQuickFactors = 14, kLandingFactors = 4, kPatientFactors = 500;
inline constexpr double kQuickDamping = 1e-7, kLandingDamping = 1e-10, kPatientDamping = 1e-3;
// Steps that the line search cuts below that share, and that are borne.
inline constexpr double kShortStep = 0.1;
inline constexpr int kQuickStumbles = 0, kLandingStumbles = 2;
inline constexpr double kLeastDamping = 1e-24;
inline constexpr int kMostInnerSteps = 25;  // before the proximal centre moves anyway
inline constexpr int kPolishes = 3;         // steps from a near answer towards an exact one

inline constexpr int kMostInteriorSteps = 150, kStepsNearTheEnd = 20, kStepsBetweenLandings = 3;
inline constexpr double kInteriorGap = 1e-7, kLastGap = 1e-11;  // between these it tries to land
inline constexpr double kLeastInteriorGap = 1e-13;  // it aims no lower, which keeps T and D finite
inline constexpr double kRefinedGap = 1e-5,
                        kRefinedPrecision = 1e-9;  // solves are refined below it
inline constexpr double kRefinedBeyond = 1e4;      // and once multipliers are this large
inline constexpr double kToBoundary = 0.995;       // of the way, in a step
inline constexpr double kLeastCurvature = 1e-14, kInteriorDamping = 1e-24;
// The first slacks exceed the worst violation, and a share of the typical move. The first prices
// are kStartPrice times as large, but fall off for bounds that are further than kStartFar such
// slacks.
inline constexpr double kStartShift = 1.5, kStartShare = 0.1, kStartPrice = 30, kStartFar = 10;

// A direction is worth cleaning into a ray if it rules out every point this near.
// After a failure it must reach kRayRetry times as far, which each direction since lowers again.
inline constexpr double kRayReach = 300, kRayRetry = 5, kRayDecay = 0.9;
inline constexpr int kCleaningRounds = 10;
inline constexpr double kNegligibleInRay = 1e-11, kCollapsed = 1e-3;  // of the largest; of itself
inline constexpr double kCleanRay = 7e-15, kHeldShare = 1e-6;         // of a column's terms
inline constexpr double kCleaningDamping = 1e-13;

// Tangents to curves that cannot hold together make each round dearer than the last.
inline constexpr double kCurvedWork = 200'000'000, kCurvedWorkEach = 100'000;
inline constexpr int kMostTangentRounds = 80, kIdleRounds = 3;
inline constexpr double kSettledShare = 1e-3;  // of a curved term's tolerance
inline constexpr double kSameTangent = 1e-3;   // radians: a newer one replaces it
}  // namespace sparse

namespace local {
inline constexpr double kWork = 3'000'000, kWorkEach = 10'000;  // a descent; each variable or term
inline constexpr double kEscapeWork = 50'000'000, kEscapeWorkEach = 2000;
// How far from stationary a local optimum may be, in tolerances.
inline constexpr double kConvexPrecision = 2, kLocalPrecision = 1000;
inline constexpr int kLandings = 3;  // relaxations, from the working tolerances to the true ones
inline constexpr int kRepicks = 6;   // descents, each with other options of the choices

inline constexpr int kTileSize = 8192;              // objects, for one thread at a time
inline constexpr std::size_t kWorthThreads = 2000;  // contacts awake
inline constexpr double kSkin = 0.12;               // of a size: pairs this near are listed
inline constexpr double kMargin = 0.03;  // of a size: the Lagrangian sees terms this near
inline constexpr double kOverRelaxation = 1.4;
inline constexpr int kBatch = 32;          // sweeps, between looks for new contacts
inline constexpr int kSweepsPerRound = 4;  // in a tile, between sweeps of the seam
inline constexpr int kFewToSpread = 40;    // objects

// The first penalty. A soft one lets a dense pack find its arrangement; patches and states that are
// legal already have none to find.
inline constexpr double kPackRho = 1, kFirstRho = 10, kPatchRho = 100, kLegalRho = 300;
inline constexpr double kContactRho = 20, kNewtonRho = 1000;  // ceilings while optimising
inline constexpr double kStallingRho = 1e4, kLargestRho = 1e7;
inline constexpr int kMostRounds = 150, kPatchRounds = 40, kOptimisingRounds = 30;
// The objective has settled once a round changes it by this share.
inline constexpr double kSettledAmongFew = 1e-7, kSettledAmongMany = 3e-5;
inline constexpr std::size_t kManyRows = 200;
inline constexpr int kNewtonSteps = 8, kQuasiNewtonSteps = 60;  // in a round
inline constexpr int kMostIterations = 400;                     // of conjugate gradients
inline constexpr double kForcing = 0.03;                        // the residual that they leave
inline constexpr double kInnerShare = 0.6;  // of the multipliers' error, that a round may leave
}  // namespace local

namespace newton {
inline constexpr int kMostSteps = 40;
inline constexpr double kLongestStep = 0.2;  // in sizes; terms and pairs twice as near are watched
inline constexpr double kSettled = 1e-11;    // a step, as a share of the largest move
inline constexpr double kStationary = 1e-3;  // of the move: a longer step shows a missing term
inline constexpr double kTight = 4;          // in tolerances: a term this near its bound holds it
inline constexpr double kProbe = 1e-5;       // in sizes: the step of a central difference
inline constexpr double kDampings[] = {1e-10, 1e-16};  // of rows that may depend on each other
inline constexpr int kRefinements = 8, kMostDirections = 200;
inline constexpr double kPrecision = 1e-10, kAcceptable = 1e-6;  // of a linear solve
}  // namespace newton

namespace batch {
// A layer meets piles that take long to prove. It searches this long, unless that finds nothing
// legal.
inline constexpr double kSearchWork = 30'000;
inline constexpr int kRowsPerTask = 32;
// The dense method takes rules of up to this many rows × variables, or that many times their
// entries.
inline constexpr double kSmallDense = 20'000, kDenseGain = 200, kMostCells = 1e7;
inline constexpr int kMostDenseRows = 3000;
inline constexpr double kRank = 1e-7;  // an equality this near the others' span depends on them
}  // namespace batch

namespace records {
inline constexpr double kWork = 2'000'000, kWorkEach = 20'000;  // for a row; for each of its terms
inline constexpr int kRowsPerTask = 4096;
inline constexpr int kLeastDense = 12;  // variables; the search is quicker on fewer
inline constexpr int kPolishes = 3;     // solves from an answer, to rid it of its moves' rounding
// A changed cell is written in so many decimals of its scale, if it is off by that share of the
// last.
inline constexpr double kDecimals = 6, kShortEnough = 1e-4;
// Where the search fails, other methods move a missing cell this many times as easily as another.
inline constexpr double kMissingMobility = 1e6;
}  // namespace records

namespace escape {
inline constexpr int kRounds = 1500, kWaysOut = 6;  // of the first way out; ways that are compared
inline constexpr double kNearEnough = 1.3;          // times the dead end's cost: no other is tried
inline constexpr int kCompared = 200;               // objects; beyond, the first way out is taken
inline constexpr int kSamples = 24;                 // poses tried for an object
inline constexpr int kObjectsPerMove = 40, kMostMoves = 200;  // a large scene moves many at once
// Idle steps before a relaxation is given up: after a move; in a small scene; in a jam of many.
inline constexpr int kPatience = 2, kStallPatience = 3, kJamPatience = 10, kJam = 100;
inline constexpr int kPatchFrom = 2000;  // objects; a larger network escapes in patches
inline constexpr std::size_t kPatchObjects = 150;
inline constexpr int kPatchShakes = 200;
inline constexpr double kPatchWork = 20'000'000;
inline constexpr double kLongDescent = 10'000'000;  // work, after which none is tried again
}  // namespace escape

namespace places {
inline constexpr double kFar = 0.9;  // sizes: a shorter move takes no ball past another
// A large scene, or one of balls, is left as it is unless the objects that went that far bear this
// share of the cost, or one went so many times its diameter.
inline constexpr double kLeastStrayed = 0.05, kStranded = 2;
inline constexpr double kWorkOfShapes = 20;  // times the work below, where there are true shapes
// The share of its cost that a move must get below, for one object and for two.
inline constexpr double kClearly = 0.98, kClearlyForTwo = 0.999;
// For each kind of move. Gaining a share s of the cost earns s·kEarned times as much again.
inline constexpr double kMoveWork = 20'000, kMoveWorkEach = 4, kEarned = 2000, kMostEarned = 400;
inline constexpr double kWorkOfOne = 20'000, kWorkAfresh = 4'000'000;
inline constexpr int kPasses = 8, kRounds = 8;  // over the objects; of settling after those
// Among more than so many objects, settling must follow a gain of this share of the cost.
inline constexpr int kFew = 200;
inline constexpr double kWorthSettling = 0.01;
inline constexpr double kSlightPenalty = 1e-4;  // of the cost: no descent is worth it
inline constexpr int kMostTangents = 8;         // of a term whose border is not known
inline constexpr std::size_t kMostHeights = 8, kMostEvicted = 3;
}  // namespace places

namespace jostle {
inline constexpr double kWork = 100'000'000, kWorkEach = 20'000, kMostSteps = 60'000;
inline constexpr double kJammed = 0.1;  // cycles for each box, beyond which a legal pile is jostled
inline constexpr double kHopeless = 10;  // cycles for each box, after which jostling is tried first
inline constexpr int kStepsPerList = 24, kMostPasses = 32, kMostLayouts = 20;
inline constexpr double kSkin = 0.2;     // in sizes
inline constexpr double kShallow = 0.3;  // of a pair's need: no deeper overlap has a clear side
inline constexpr double kFirstRho = 10, kStiffening = 1.0001, kUptake = 0.2;
inline constexpr double kInertia = 2.5, kInertiaEach = 0.5;  // of a box, at least; for each contact
// A side is shunned by this share of its depth at each step, twice that after kImpatience steps.
inline constexpr double kWear = 0.01, kImpatience = 10'000, kMemory = 0.996, kForgotten = 0.01;
}  // namespace jostle

namespace spread {
inline constexpr double kFirstRho = 3, kStiffening = 1.03, kMomentum = 0.97, kStep = 0.5;
inline constexpr double kTopSpeed = 0.1, kSkin = 0.3;  // in sizes
inline constexpr double kBuried = 0.5;   // the overlaps of a buried body add up to this share of it
inline constexpr double kSlight = 0.03;  // the typical overlap at the end, in sizes
}  // namespace spread

// Scenes. A list of near pairs only grows, so a warm start makes it afresh now and then.
inline constexpr int kOldestList = 16;

}  // namespace ontonet::options
