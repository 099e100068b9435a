#include "core/hosts/routing_engine.h"

#include "core/engine/held_objects.h"
#include "core/engine/json_rules.h"
#include "core/engine/local_engine.h"
#include "core/engine/plain_results.h"
#include "core/hosts/call_json.h"
#include "core/hosts/fetched_output.h"
#include "core/hosts/host_files.h"
#include "core/hosts/joined_answers.h"
#include "core/hosts/request_traits.h"
#include "core/ops/ship/hub_companions.h"
#include "core/storage/address.h"

namespace cairn {
namespace {

/// The ids from here on are this engine's own, and the rest are the local one's.
constexpr HeldId firstOwnId = HeldId{1} << 62;

/// What one of those ids stands for. Only one of the three is set.
struct Held {
    std::optional<Host> host;
    HeldId idOnHost = 0;
    std::vector<LeasePtr> parts; ///< On several machines.
    std::function<Applied(const Context&)> fetching;
};

struct CallOptions {
    Patience patience;
    bool mayMove; ///< This machine can do the call in the host's place.
};

/// False where the host lacks a library for it. `rows` counts those that have come.
bool askHost(const Host& host, AnyCall call, CallOptions options, std::size_t& rows, const Context& context) {
    nlohmann::json asked{{"kind", call.index()}, {"mayMove", options.mayMove}, {"request", requestJson(call)}};
    host.paths.toHost(asked);
    const auto onFrame = [&](const Frame& frame) {
        const nlohmann::json value = host.answerIn(frame);
        if (frame.kind == FrameKind::Row) {
            takeRow(call, value);
            ++rows;
        } else if (value.is_array() && value.size() == 2 && value[0].is_number_unsigned() &&
                   value[1].is_number_unsigned()) {
            context.report(value[0], value[1]);
        }
    };
    const Frame last =
        host.connection->call(FrameKind::Ask, toJsonText(std::move(asked)), options.patience, context, onFrame);
    if (last.kind == FrameKind::LacksLibrary && options.mayMove)
        return false;
    takeResult(call, host.answerIn(last));
    return true;
}

bool areOnOneMachine(const std::vector<std::string>& paths) {
    return std::ranges::all_of(paths,
                               [&](const std::string& path) { return hostRootOf(path) == hostRootOf(paths.front()); });
}

class RoutingEngine final : public Engine {
public:
    explicit RoutingEngine(HostOptions options) : hosts_(std::move(options)) {}
    RoutingEngine(const RoutingEngine&) = delete;
    RoutingEngine& operator=(const RoutingEngine&) = delete;
    /// What is held can hold leases, which come back here as they end.
    ~RoutingEngine() override { held_.releaseAll(); }

    void drop(HeldId id) noexcept override {
        if (id < firstOwnId)
            return local_.drop(id);
        const std::any released = held_.release(id - firstOwnId);
        const auto* held = std::any_cast<std::shared_ptr<Held>>(&released);
        if (held != nullptr && (*held)->host)
            (*held)->host->connection->tell(FrameKind::Drop, (*held)->idOnHost);
    }

private:
    void answer(AnyCall call, const Context& context) override {
        const Context job = withHosts(context, files_);
        std::visit([&](auto* typed) { route(*typed, job); }, call);
    }

    HeldId hold(Held held) { return firstOwnId + held_.hold(std::make_shared<Held>(std::move(held))); }

    template <class Request>
    void route(Call<Request>& call, const Context& context) {
        std::vector<std::string> paths = pathsIn(call.request);
        if (const HeldId* id = heldIdIn(call.request); id != nullptr && *id >= firstOwnId)
            return routeHeld(call, *id - firstOwnId, context);
        const auto isOnHost = [](const std::string& path) { return !hostRootOf(path).empty(); };
        if (std::ranges::none_of(paths, isOnHost) || heldIdIn(call.request) != nullptr)
            return askHere(call, 0, context);
        if constexpr (isDivisible<Request>) {
            if (divide(call, context))
                return;
        }
        if constexpr (writesOutput<Request>) {
            const std::string& output = call.request.options.output;
            if (areOnOneMachine(paths) && !output.empty() && !looksRemote(output) &&
                planFetched(call, paths.front(), context))
                return;
            if (!output.empty())
                paths.push_back(output);
        }
        if (areOnOneMachine(paths)) {
            const bool opens = isAnyOf<Request, request::Watch, request::Scan>;
            return askThere(hosts_.reach(paths.front(), opens ? Insistence::High : Insistence::Low, context), call,
                            context);
        }
        if (staysOnHost<Request> && !std::same_as<Request, request::Unpack>)
            throw Error(ErrorCode::Usage, "this is done on one machine at a time, and these paths are on several");
        askHere(call, 0, context);
    }

    /// The first rows may have come from a host already.
    template <class Request>
    void askHere(Call<Request>& call, std::size_t rowsToSkip, const Context& context) {
        // A scan reports a run again whenever it knows more of it, so none of its rows is skipped.
        std::size_t skipped = std::same_as<Request, request::Watch> ? rowsToSkip : 0;
        call.result = local_.ask(call.request, context, [&](typename Call<Request>::Row row) {
            if (skipped++ >= rowsToSkip && call.onRow)
                call.onRow(std::move(row));
        });
    }

    template <class Request>
    void askThere(const Host& host, Call<Request>& call, const Context& context) try {
        bool mayMove = !staysOnHost<Request>;
        if constexpr (writesOutput<Request>)
            mayMove = !call.request.options.output.empty();
        std::size_t rows = 0;
        if (!askHost(host, &call, {patienceFor<Request>, mayMove}, rows, context))
            return askHere(call, rows, context);
        if (HeldId* id = heldIdIn(call.result))
            *id = hold({host, *id});
    } catch (const Error& error) {
        if (!std::same_as<Request, request::Apply> || error.advice().remedy != Remedy::Reconnect)
            throw;
        throw Error(error.code(), error.cause(), error.path(), {Remedy::UndoAfterReconnecting});
    }

    template <class Request>
    void routeHeld(Call<Request>& call, HeldId id, const Context& context) {
        constexpr bool isLastUse = std::same_as<Request, request::Apply>;
        const std::shared_ptr<Held> held = isLastUse ? held_.take<Held>(id) : held_.find<Held>(id);
        if (const std::optional<Host> host = held->host) {
            for (const std::string& path : pathsIn(call.request)) {
                if (host->paths.toHost(path) == path)
                    throw Error(ErrorCode::Usage, "it has to lie on the same machine as the checkpoints", path);
            }
            Request request = call.request;
            *heldIdIn(request) = held->idOnHost;
            Call<Request> there{request, call.onRow};
            askThere(*host, there, context);
            call.result = std::move(there.result);
        } else if constexpr (std::same_as<Request, request::Follow>) {
            followAll(held->parts, call.onRow, context);
        } else if constexpr (isAnyOf<Request, request::Apply, request::Poll>) {
            if constexpr (isLastUse)
                call.result = held->fetching ? held->fetching(context) : Applied();
            for (const LeasePtr& part : held->parts)
                join(call.result, ask(Request{part->id()}, context));
        }
    }

    /// Ends all of them with the first that fails.
    void followAll(const std::vector<LeasePtr>& watches, const std::function<void(RunChanges)>& onRow,
                   const Context& context) {
        std::stop_source ending;
        const std::stop_callback passOn(context.stop, [&] { ending.request_stop(); });
        std::mutex mutex;
        std::exception_ptr failure;
        const auto follow = [&](const LeasePtr& watch) {
            try {
                ask(request::Follow{watch->id()}, context.stoppedBy(ending.get_token()), [&](RunChanges changes) {
                    const std::lock_guard lock(mutex);
                    onRow(std::move(changes));
                });
            } catch (...) {
                const std::lock_guard lock(mutex);
                failure = failure ? failure : std::current_exception();
            }
            ending.request_stop();
        };
        std::vector<std::jthread> threads;
        threads.reserve(watches.size());
        for (const LeasePtr& watch : watches)
            threads.emplace_back(follow, watch);
        threads.clear();
        if (failure)
            std::rethrow_exception(failure);
    }

    template <class Request>
    static auto& itemsOf(Request& request) {
        if constexpr (requires { request.paths; })
            return request.paths;
        else
            return request.runs;
    }

    /// False where all the items are on one side.
    template <class Request>
    bool divide(Call<Request>& call, const Context& context) {
        Request empty = call.request;
        itemsOf(empty).clear();
        std::map<std::string, Request> shares;
        for (const auto& item : itemsOf(call.request)) {
            const std::vector<std::string> paths = pathsIn(item);
            const std::string side(paths.empty() ? "" : sideOf(paths.front()));
            itemsOf(shares.try_emplace(side, empty).first->second).push_back(item);
        }
        if (shares.size() < 2)
            return false;
        Held held;
        for (const auto& named : shares) {
            try {
                auto result = ask(named.second, context, call.onRow);
                if (const HeldId* id = heldIdIn(result))
                    held.parts.push_back(std::make_shared<const Lease>(*this, *id));
                join(call.result, std::move(result));
            } catch (const Error& error) {
                // One host that is down must not hide the folders of the other machines.
                if constexpr (std::same_as<Request, request::Watch>)
                    call.result.errors.push_back(error);
                else if (!isAnyOf<Request, request::InspectRuns, request::MeasureStorage> ||
                         error.advice().remedy != Remedy::Reconnect)
                    throw;
            }
        }
        if (HeldId* id = heldIdIn(call.result))
            *id = hold(std::move(held));
        return true;
    }

    /// False where the host cannot make it.
    template <class Request>
    bool planFetched(Call<Request>& call, const std::string& source, const Context& context) {
        const Host host = hosts_.reach(source, Insistence::Low, context);
        const auto room = std::make_shared<RoomOnHost>(host, context);
        const std::string& output = call.request.options.output;
        Request request = call.request;
        request.options.output = placeInRoom(output, room->path(), context);
        Call<Request> there{request};
        std::size_t rows = 0;
        try {
            if (!askHost(host, &there, {Patience::None, true}, rows, context))
                return false;
        } catch (const Error& error) {
            throw Error(error.code(), error.cause(), error.path().starts_with(room->path()) ? output : error.path(),
                        error.advice());
        }
        const auto lease = std::make_shared<const Lease>(*this, hold({host, there.result.plan}));
        OutputPlan plan = planFetching(there.result, output, room->path(), context);
        if (!plan.folder.empty() && !std::same_as<Request, request::PlanResave>)
            HubCompanions(output, plan, context).requireNothingStale();
        // The two machines may share a disk.
        for (const std::string& path : request.overwrites ? there.result.inputs : std::vector<std::string>())
            plan.inputs.emplace_back(path, context);
        requireWritable(plan, request.overwrites, context);
        call.result = plainOutput(plan);
        const auto fetching = [this, room, lease, plan, overwrites = request.overwrites](const Context& own) {
            requireWritable(plan, overwrites, own);
            OutputReport report = ask(request::Apply{lease->id()}, own).report;
            join(report.warnings, writeOutput(plan, overwrites, own).warnings);
            return Applied{{report.trial, report.warnings}};
        };
        call.result.plan = hold({.fetching = fetching});
        return true;
    }

    Hosts hosts_;
    std::shared_ptr<FileSystem> files_ = makeHostFiles(hosts_);
    LocalEngine local_;
    HeldObjects held_;
};

} // namespace

std::unique_ptr<Engine> makeRoutingEngine(HostOptions options) {
    return std::make_unique<RoutingEngine>(std::move(options));
}

} // namespace cairn
