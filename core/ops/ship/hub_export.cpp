#include "core/ops/ship/hub_export.h"

#include "core/base/display.h"
#include "core/formats/registry.h"
#include "core/frameworks/hub/hub_folder.h"
#include "core/frameworks/hub/weight_names.h"
#include "core/frameworks/lora/lora.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/weight_files.h"
#include "core/ops/ship/hub_companions.h"
#include "core/ops/ship/reference_names.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

constexpr std::uint64_t usualShardBytes = 5'000'000'000;

/// A document that is joined from ranks may have their folder for its path.
std::string folderOf(const Document& file, const Context& context) {
    const bool isFolder = file.file.type != FileType::Regular && fileInfo(file.path, context).type == FileType::Folder;
    return isFolder ? file.path : parentPath(file.path);
}

class HubExport {
public:
    HubExport(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context)
        : model_(model), options_(options), plan_(plan), context_(context),
          root_(model.source.isFolder ? model.source.path : parentPath(model.source.path)),
          companions_(options.output, plan, context) {}

    void run() {
        if (const FileType type = fileInfo(options_.output, context_).type; type == FileType::Regular)
            throw Error(ErrorCode::Exists, "it is a file, and this format is a folder", options_.output,
                        {Remedy::ChooseFolder});
        if (!formatNamedBy(options_.output).empty())
            throw Error(ErrorCode::Usage, "this format is a folder, so leave out the suffix", options_.output);
        plan_.folder = options_.output;
        std::map<const Document*, std::string> folders;
        std::map<std::string, WeightList> parts;
        for (const Weight& weight : model_.weights) {
            const auto [found, isNew] = folders.try_emplace(weight.file);
            if (isNew)
                found->second = folderOf(*weight.file, context_);
            parts[found->second].push_back(weight);
        }
        const bool isWhole = model_.source.isFolder && (options_.choice.section.empty() || options_.merges);
        const auto subfolders = isWhole ? listedSubfolders(root_, context_) : std::nullopt;
        if (isAdapter(model_.weights))
            addAdapter(parts.begin()->first);
        else if (subfolders || parts.size() > 1)
            addComposite(parts, subfolders.value_or(std::vector<std::string>()));
        else
            addSingle(parts.begin()->first);
        companions_.describe(model_);
        plan_.noteOtherShards(context_);
        companions_.requireNothingStale();
    }

private:
    /// Where the tokenizer and the like are looked for, in order.
    std::vector<std::string> sources(const std::string& own) const {
        std::vector<std::string> folders{model_.adapterFolder, own};
        for (const std::string& named : {options_.configuration, options_.base}) {
            if (!named.empty())
                folders.push_back(fileInfo(named, context_).type == FileType::Folder ? named : parentPath(named));
        }
        std::erase(folders, "");
        return folders;
    }

    ModelConfiguration configurationFor(const std::string& own) const {
        const std::string& named =
            !options_.configuration.empty() || !own.empty() ? options_.configuration : options_.base;
        if (named.empty() && own.empty())
            throw Error(ErrorCode::NotFound, "it has no configuration, which from_pretrained needs", {},
                        {Remedy::GiveConfiguration});
        ModelConfiguration configuration(named.empty() ? own : named, context_);
        if (!configuration.exists())
            throw Error(ErrorCode::NotFound, "there is no such configuration", configuration.path());
        if (!configuration.describesModel())
            throw Error(ErrorCode::Usage, "it names no kind of model, so from_pretrained could not use it",
                        configuration.path());
        return configuration;
    }

    void addSingle(const std::string& folder) {
        const std::string own = findConfigurationFolder(folder, model_.source, context_);
        const ModelConfiguration configuration = configurationFor(own);
        WeightList weights = renamed(model_.weights, options_.renaming, plan_);
        if (const std::string described = parentPath(configuration.path()); described != own)
            fitNamesTo(described, weights, plan_, context_);
        addModel(weights, configuration, options_.output, model_.changes);
        companions_.take(sources(own), options_.merges ? "" : own);
        if (configuration.readsText() && !companions_.hasTokenizer())
            plan_.note("It has no tokenizer.", Remedy::GiveTokenizer);
    }

    void addComposite(const std::map<std::string, WeightList>& parts, const std::vector<std::string>& subfolders) {
        if (!options_.renaming.prefixes.empty() || !options_.configuration.empty())
            throw Error(ErrorCode::Usage,
                        "it is a model of several parts, whose names and configurations stay as they are", {},
                        {Remedy::ChooseSection});
        std::set<std::string> written;
        for (const auto& [folder, weights] : parts) {
            const bool isTop = joinPath(folder, "") == joinPath(root_, "");
            const std::string name = isTop ? "" : componentNamed(relativePath(folder, root_));
            if (!isTop && !subfolders.empty() && std::ranges::count(subfolders, name) == 0) {
                plan_.lines.push_back({Effect::LeftOut, name, "a model that the index does not list"});
                continue;
            }
            const ModelConfiguration configuration(folder, context_);
            if (!configuration.exists() && subfolders.empty())
                throw Error(ErrorCode::NotFound, "it has no configuration, which from_pretrained needs", folder,
                            {Remedy::ChooseSection});
            addModel(weights, configuration, joinPath(options_.output, name),
                     isTop ? model_.changes : ConfigurationChanges());
            written.insert(name);
        }
        for (const std::string& name : subfolders)
            companions_.takeSubfolder(joinPath(root_, name), name, !written.contains(name));
        companions_.takeIndexes(root_);
        companions_.take(sources(root_), options_.merges ? "" : root_);
    }

    void addAdapter(const std::string& folder) {
        const Adapter* adapter = allFrameworks().adapterOf(fileName(model_.weights.front().file->path));
        if (adapter == nullptr)
            throw Error(ErrorCode::Usage, "it is an adapter without settings, which from_pretrained cannot load", {},
                        {Remedy::Merge});
        const WeightList weights = converted(renamed(model_.weights, options_.renaming, plan_), options_.dtype, plan_);
        addWeightFiles(weights, format_, joinPath(options_.output, adapter->weightFiles.front()), {}, plan_);
        plan_.addCopy(joinPath(options_.output, adapter->settingsFile), joinPath(folder, adapter->settingsFile),
                      context_);
        companions_.take(sources(folder), folder);
        plan_.note("It is an adapter, which loads only where its base does.", Remedy::Merge);
    }

    void addModel(const WeightList& found, const ModelConfiguration& configuration, const std::string& output,
                  ConfigurationChanges changes) {
        for (const Weight& weight : found) {
            if (const std::string_view why = whyForeign(weight.name, weight.file->format); !why.empty())
                throw Error(ErrorCode::Unsupported, "from_pretrained would not find its weights: " + std::string(why));
        }
        if (options_.dtype && configuration.isQuantized())
            refuseToChangeQuantized();
        const WeightList weights = converted(found, options_.dtype, plan_);
        // The small modules that surround a model are loaded from one file only.
        const std::uint64_t limit =
            configuration.describesModel() ? options_.maxShardBytes.value_or(usualShardBytes) : UINT64_MAX;
        addWeightFiles(weights, format_, joinPath(output, configuration.weightsFile()), limit, plan_);
        if (!configuration.exists())
            return;
        changes.dtype = usualDType(weights);
        const std::string path = joinPath(output, ModelConfiguration::fileName);
        if (const std::optional<std::string> text = configuration.textWith(changes)) {
            plan_.inputs.emplace_back(configuration.path(), context_);
            plan_.addText(path, *text);
            plan_.lines.push_back({Effect::Change, std::string(relativePath(path, options_.output)),
                                   "describes the weights as they are now"});
        } else {
            plan_.addCopy(path, configuration.path(), context_);
        }
    }

    const ExportedModel& model_;
    const ExportOptions& options_;
    OutputPlan& plan_;
    const Context& context_;
    const Format& format_ = formatToWrite("", "", true);
    std::string root_;
    HubCompanions companions_;
};

} // namespace

bool isHubModel(const Checkpoint& checkpoint, const Context& context) {
    return checkpoint.isFolder && std::ranges::any_of(checkpoint.files, [&](const CheckpointFile& file) {
               const HubFile kind = hubFileNamed(fileName(file.path));
               return kind == HubFile::AdapterSettings || kind == HubFile::Index ||
                      (kind == HubFile::Configuration && ModelConfiguration(file.path, context).describesModel());
           });
}

void addHubFolder(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context) {
    HubExport(model, options, plan, context).run();
}

} // namespace cairn
