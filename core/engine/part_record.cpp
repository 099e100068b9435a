#include "core/engine/part_record.h"

#include "core/base/display.h"
#include "core/document/json_value.h"
#include "core/engine/build_id.h"
#include "core/engine/json.h"

namespace cairn {

std::string recordOf(PartialCheck part) {
    for (RunCheck& check : part.checks) {
        Run run = *check.run;
        run.setHistory({});
        check.run = std::make_shared<const Run>(std::move(run));
    }
    return toJsonText(part);
}

PartialCheck readPart(const std::string& path, const Context& context) try {
    const DocumentPtr output = readJsonFile(path, context);
    const Value part = output->root["part"];
    if (part["record"].string().empty())
        throw Error(ErrorCode::Usage, "it is not the JSON of one part of a check");
    if (part["version"].integer() != partRecordVersion || part["build"].string() != buildId())
        throw Error(ErrorCode::Unsupported,
                    "only the Cairn that wrote it can join it, which is " + shortened(part["build"].string(), 100));
    return fromJsonText(part["record"].string()).get<PartialCheck>();
} catch (const nlohmann::json::exception&) {
    throw Error(ErrorCode::Corrupt, "its record is damaged", path);
} catch (const Error& error) {
    throw error.at(path);
}

} // namespace cairn
