/// What has to be known of a request in order to send it to the right machine.
#pragma once

#include "core/engine/requests.h"
#include "core/hosts/connection.h"

namespace cairn {

template <class Request, class... Kinds>
constexpr bool isAnyOf = (std::same_as<Request, Kinds> || ...);

template <class Request>
constexpr bool changesFiles = isAnyOf<Request, request::Apply, request::Pin, request::Unpin, request::Purge,
                                      request::Undo, request::UndoChange, request::Unpack, request::UnpackToBrowse>;

/// Its answer is of use only on the machine that has the files, with their trash.
template <class Request>
constexpr bool staysOnHost =
    changesFiles<Request> || isAnyOf<Request, request::StartSurvey, request::PlanPrune, request::PlanRemoval,
                                     request::PlanRepair, request::PlanPurge, request::Follow, request::Poll>;

template <class Request>
constexpr bool writesOutput = isAnyOf<Request, request::PlanExport, request::PlanResave, request::PlanAverage>;

/// Each machine can answer for its own items.
template <class Request>
constexpr bool isDivisible =
    isAnyOf<Request, request::Scan, request::Watch, request::InspectRuns, request::Check, request::MeasureStorage,
            request::FindNextUndo, request::PlanPurge, request::Pin, request::Unpin>;

template <class Request>
constexpr Patience patienceFor = changesFiles<Request>                              ? Patience::UntilEnd
                                 : isAnyOf<Request, request::Follow, request::Poll> ? Patience::Brief
                                                                                    : Patience::None;

/// The field in which a request or a result names something that an engine holds, or null.
template <class Struct>
auto* heldIdIn(Struct& value) {
    if constexpr (requires { value.plan; })
        return &value.plan;
    else if constexpr (requires { value.watch; })
        return &value.watch;
    else if constexpr (requires { value.survey; })
        return &value.survey;
    else if constexpr (std::same_as<Struct, HeldId>)
        return &value;
    else
        return static_cast<HeldId*>(nullptr);
}

/// Gathers the paths that a request reads or changes. An output is not among them.
class PathList {
public:
    std::vector<std::string> paths;

    void add(const std::string& path) {
        if (!path.empty())
            paths.push_back(path);
    }
    void add(const RunPtr& run) { add(run->path); }
    void add(const Subject& subject) { add(subject.path()); }
    void add(const RankOptions& ranking) { add(ranking.log); }
    void add(const ChangeId& change) { add(change.folder); }
    void add(const TensorRef& tensor) { add(tensor.file.path); }
    void add(const CompareOptions& options) { add(options.base); }
    void add(const ResaveOptions& /*options*/) {}

    void add(const ExportOptions& options) {
        for (const std::string& path :
             {options.base, options.configuration, options.graph.path, options.graph.reference})
            add(path);
    }

    template <class Item>
    void add(const std::optional<Item>& item) {
        if (item)
            add(*item);
    }

    template <class Item>
    void add(const std::vector<Item>& items) {
        for (const Item& item : items)
            add(item);
    }

#define CAIRN_ADD(field)                                                                                               \
    if constexpr (requires { value.field; })                                                                           \
    add(value.field)

    /// Requests call their fields by the same few names.
    template <class Struct>
    void add(const Struct& value) {
        CAIRN_ADD(path);
        CAIRN_ADD(paths);
        CAIRN_ADD(archive);
        CAIRN_ADD(folder);
        CAIRN_ADD(run);
        CAIRN_ADD(runs);
        CAIRN_ADD(subject);
        CAIRN_ADD(subjects);
        CAIRN_ADD(a);
        CAIRN_ADD(b);
        CAIRN_ADD(checkpoints);
        CAIRN_ADD(file);
        CAIRN_ADD(source);
        CAIRN_ADD(tensor);
        CAIRN_ADD(minus);
        CAIRN_ADD(tensors);
        CAIRN_ADD(dumps);
        CAIRN_ADD(change);
        CAIRN_ADD(rules);
        CAIRN_ADD(ranking);
        CAIRN_ADD(options);
    }

#undef CAIRN_ADD
};

template <class Struct>
std::vector<std::string> pathsIn(const Struct& value) {
    PathList list;
    list.add(value);
    return std::move(list.paths);
}

} // namespace cairn
