#include "tests/support/program.h"

#include <QJsonDocument>
#include <QProcess>

namespace cairn::test {

QJsonObject Outcome::json() const {
    return QJsonDocument::fromJson(QByteArray::fromStdString(output)).object();
}

std::string cairnProgram() {
    return CAIRN_BINARY_DIR "/bin/cairn";
}

Outcome runCairn(const std::vector<std::string>& arguments, const std::string& workingFolder) {
    QStringList words;
    for (const std::string& argument : arguments)
        words.append(QString::fromStdString(argument));
    QProcess process;
    process.setWorkingDirectory(QString::fromStdString(workingFolder));
    process.start(QString::fromStdString(cairnProgram()), words);
    const bool hasExited = process.waitForFinished(-1) && process.exitStatus() == QProcess::NormalExit;
    return {hasExited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

} // namespace cairn::test
