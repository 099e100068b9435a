/// Runs the `cairn` program that was built, as a user would.
#pragma once

#include <QJsonObject>

#include <string>
#include <vector>

namespace cairn::test {

struct Outcome {
    int code = -1;
    std::string output;
    std::string errors;

    /// Empty where the output is not JSON.
    QJsonObject json() const;
};

std::string cairnProgram();
/// Runs the built command line to its end.
Outcome runCairn(const std::vector<std::string>& arguments, const std::string& workingFolder = ".");

} // namespace cairn::test
