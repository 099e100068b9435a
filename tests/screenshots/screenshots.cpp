#include "tests/support/files.h"
#include "tests/window/driver.h"
#include "views/look/theme.h"

#include <QApplication>

using namespace cairn;
using namespace cairn::test;

namespace {

struct Scene {
    const char* name;
    const char* sample;
    std::function<void(Driver&)> arrange;
};

auto commanding(Qt::Key key) {
    return [=](Driver& driver) { driver.command(key); };
}

auto turningTo(const char* bar, const char* title) {
    return [=](Driver& driver) { driver.turnTo(bar, title); };
}

void checkFirst(Driver& driver) {
    driver.command(Qt::Key_K);
    driver.command(Qt::Key_1);
}

void inspect(Driver& driver) {
    driver.click("Leaderboard", "epoch=");
    driver.turnTo("Inspector part", "Best-k");
}

void showMatrix(Driver& driver) {
    driver.command(Qt::Key_2);
    driver.click("Tensors", "c_fc.weight");
}

void showTimeline(Driver& driver) {
    driver.command(Qt::Key_5);
    driver.push("Timeline");
}

void showPlan(Driver& driver) {
    driver.command(Qt::Key_4);
    driver.click("Prune plan", "epoch=");
}

std::vector<Scene> scenes() {
    return {
        {"start", "", [](Driver&) {}},
        {"window", "search", checkFirst},
        {"inspector", "search", inspect},
        {"mattered", "search", turningTo("Charts", "What mattered")},
        {"parallel", "search", turningTo("Charts", "Parallel")},
        {"mixed", ".", [](Driver&) {}},
        {"kernels", "search", commanding(Qt::Key_2)},
        {"tensor", "huggingface", showMatrix},
        {"dumps", "dumps", [](Driver&) {}},
        {"quantization", "dumps", turningTo("Tensor mode", "Quantization")},
        {"timeline", "search", showTimeline},
        {"compare", "search", commanding(Qt::Key_3)},
        {"prune", "search", showPlan},
        {"health", "search", commanding(Qt::Key_5)},
        {"export", "lightning", commanding(Qt::Key_E)},
        {"resave", "lightning", commanding(Qt::Key_R)},
        {"jump", "search", commanding(Qt::Key_P)},
    };
}

} // namespace

/// Usage: screenshots FOLDER light|dark WIDTH [SCENE...]
int main(int count, char** arguments) {
    const QApplication application(count, arguments);
    const QStringList words = QApplication::arguments();
    const QDir folder(QDir(words.value(1)).absolutePath());
    const int width = words.value(3).toInt();
    for (const Scene& scene : scenes()) {
        if (words.size() > 4 && !words.mid(4).contains(scene.name))
            continue;
        // A copy that is a day old shows no run as running, and has no verdicts from earlier scenes.
        const Scratch scratch;
        letAge(scratch.copy(sample(), "samples"));
        QDir::setCurrent(QString::fromStdString(scratch.path()));
        Driver driver;
        driver.checksModels = false;
        driver.window.resize(width, width * 9 / 16);
        applyTheme(themeNamed(words.value(2)));
        if (*scene.sample != 0)
            driver.open(*scene.sample == '.' ? "samples" : std::string("samples/") + scene.sample);
        scene.arrange(driver);
        driver.settle();
        // Tiles and plans arrive after the window has stopped being busy.
        QTest::qWait(700);
        QWidget* dialog = QApplication::activeModalWidget();
        if (!(dialog != nullptr ? dialog : &driver.window)->grab().save(folder.filePath(scene.name + QString(".png"))))
            return 1;
    }
    return 0;
}
