"""Quadratic programming solvers, asked for the point of a polyhedron that is nearest to another.

Each function lays the arrays out as its solver takes them, and returns the work to be timed: the
solver's set-up and its solve. That work returns a status, in our words where it can, and a point.
"""

import numpy as np
import scipy.sparse

TOLERANCE = 1e-8  # the default of PIQP and Clarabel


def identity(polyhedron):
    return scipy.sparse.identity(len(polyhedron.point), format="csc")


def piqp(polyhedron):
    import piqp

    matrix, lower, upper = polyhedron.matrix, polyhedron.lower, polyhedron.upper
    equal = lower == upper
    arrays = {
        "P": identity(polyhedron),
        "c": -polyhedron.point,
        "A": matrix[equal].tocsc(),
        "b": lower[equal],
        "G": matrix[~equal].tocsc(),
        "h_l": lower[~equal],
        "h_u": upper[~equal],
        "x_l": polyhedron.least,
        "x_u": polyhedron.most,
    }
    words = {piqp.PIQP_SOLVED: "optimal", piqp.PIQP_PRIMAL_INFEASIBLE: "infeasible"}

    def work():
        solver = piqp.SparseSolver()
        solver.setup(**arrays)
        return words.get(solver.solve(), "unknown"), solver.result.x

    return work


def clarabel(polyhedron):
    import clarabel

    matrix, lower, upper = polyhedron.as_rows()
    equal = lower == upper
    capped, floored = (np.isfinite(bound) & ~equal for bound in (upper, lower))
    rows = scipy.sparse.vstack([matrix[equal], matrix[capped], -matrix[floored]], format="csc")
    sides = np.concatenate([upper[equal], upper[capped], -lower[floored]])
    count = int(equal.sum())
    cones = [clarabel.ZeroConeT(count), clarabel.NonnegativeConeT(len(sides) - count)]
    hessian, settings = identity(polyhedron), clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    words = {"Solved": "optimal", "PrimalInfeasible": "infeasible"}

    def work():
        solver = clarabel.DefaultSolver(hessian, -polyhedron.point, rows, sides, cones, settings)
        solution = solver.solve()
        return words.get(str(solution.status), "unknown"), solution.x

    return work


def highs(polyhedron):
    import highspy

    model, columns = highspy.HighsModel(), polyhedron.matrix.tocsc()
    program = model.lp_
    program.num_row_, program.num_col_ = columns.shape
    program.row_lower_, program.row_upper_ = polyhedron.lower, polyhedron.upper
    program.col_lower_, program.col_upper_ = polyhedron.least, polyhedron.most
    program.col_cost_ = -polyhedron.point
    model.hessian_.dim_ = columns.shape[1]
    for ours, theirs in (columns, program.a_matrix_), (identity(polyhedron), model.hessian_):
        theirs.start_, theirs.index_, theirs.value_ = ours.indptr, ours.indices, ours.data
    words = {"kOptimal": "optimal", "kInfeasible": "infeasible"}

    def work():
        solver = highspy.Highs()
        solver.silent()
        solver.setOptionValue("threads", 1)
        solver.passModel(model)
        solver.run()
        return words.get(solver.getModelStatus().name, "unknown"), solver.getSolution().col_value

    return work


def osqp(polyhedron):
    import osqp

    matrix, lower, upper = polyhedron.as_rows()
    arrays = identity(polyhedron), -polyhedron.point, scipy.sparse.csc_matrix(matrix), lower, upper
    settings = {"eps_abs": TOLERANCE, "eps_rel": TOLERANCE, "polishing": True, "max_iter": 2**30}
    words = {"solved": "optimal", "primal infeasible": "infeasible"}

    def work():
        solver = osqp.OSQP()
        solver.setup(*arrays, verbose=False, **settings)
        solution = solver.solve(raise_error=False)
        return words.get(solution.info.status, "unknown"), solution.x

    return work


# By the name of the module that each needs.
PEERS = {"piqp": piqp, "clarabel": clarabel, "highspy": highs, "osqp": osqp}
