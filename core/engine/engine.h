/// All that a front end sees of the core: requests go in, and plain data comes out. docs/engine.md has the rules.
#pragma once

#include "core/engine/requests.h"

#include <variant>

namespace cairn {

template <class Request>
struct RowOf {
    using Type = Nothing;
};

template <class Request>
requires requires {
    typename Request::Row;
}
struct RowOf<Request> {
    using Type = typename Request::Row;
};

/// One request, with the places where its answer goes.
template <class Request>
struct Call {
    using Row = typename RowOf<Request>::Type;
    using OnRow = std::function<void(Row)>;

    const Request& request;
    OnRow onRow;
    typename Request::Result result{};
};

template <class... Requests>
using CallOfOne = std::variant<Call<Requests>*...>;
using AnyCall = request::All<CallOfOne>;

/// Several threads may ask at once.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    /// Waits for the result, and throws `Error` or `Cancelled`. Rows come one at a time, though on any thread.
    template <class Request>
    typename Request::Result ask(const Request& question, const Context& context,
                                 typename Call<Request>::OnRow onRow = {}) {
        Call<Request> call{question, std::move(onRow)};
        answer(&call, context);
        return std::move(call.result);
    }

    /// Lets go of a plan, a survey or a watch, unless it has gone already. It never waits for a disk or a network.
    virtual void drop(HeldId id) noexcept = 0;

private:
    virtual void answer(AnyCall call, const Context& context) = 0;
};

/// Drops what an engine holds when it ends. The engine must outlive it.
class Lease {
public:
    Lease(Engine& engine, HeldId id) : engine_(engine), id_(id) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { engine_.drop(id_); }

    Engine& engine() const { return engine_; }
    HeldId id() const { return id_; }

private:
    Engine& engine_;
    HeldId id_;
};

using LeasePtr = std::shared_ptr<const Lease>;

} // namespace cairn
