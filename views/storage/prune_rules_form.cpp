#include "views/storage/prune_rules_form.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTabBar>

namespace cairn {
namespace {

constexpr std::size_t mostMetrics = 300;

} // namespace

PruneRulesForm::PruneRulesForm(Workspace& workspace)
    : workspace_(workspace), column_(panelLayout(*this, 6)), metric_(choiceBox(tr("Rank by"), {})),
      fate_(segments(tr("With the rest"), {tr("Move to trash"), tr("Drop optimizer")})),
      mode_(choiceBox(tr("Direction"), {tr("in its own direction"), tr("lower is better"), tr("higher is better")})),
      patterns_(new QLineEdit), removesDamaged_(tickBox(tr("Let damaged ones go"))),
      isPermanent_(tickBox(tr("Permanently"))), doubtText_(plainLabel("plan doubt")), settle_(namedButton({})) {
    column_->addWidget(caption(tr("In each run, keep"), Tone::Heading));
    best_ = addRule(tr("The best"), true, 1, {});
    metric_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QBoxLayout* ranking = controlRow({metric_}, metric_);
    ranking->setContentsMargins(22, 0, 0, 0);
    column_->addLayout(ranking);
    last_ = addRule(tr("The newest"), true, 1, {});
    every_ = addRule(tr("One every"), false, 1000, tr(" steps"));
    within_ = addRule(tr("Saved within"), false, 48, tr(" hours"));
    within_.amount->setMaximum(100'000);
    column_->addSpacing(4);
    column_->addWidget(caption(tr("With the rest"), Tone::Heading));
    column_->addLayout(controlRow({fate_, nullptr}));
    QWidget* advanced = makeAdvanced();
    column_->addWidget(advanced_ = disclosureOf(*advanced, tr("Advanced")));
    column_->addWidget(advanced);
    settle_->setObjectName("settle");
    settle_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    column_->addWidget(doubtText_);
    column_->addWidget(settle_);
    column_->addStretch();

    connect(metric_, &QComboBox::activated, this, [this](int index) {
        chosenMetric_ = index > 0 ? metrics_.at(index - 1) : "";
        readRules();
    });
    connect(fate_, &QTabBar::currentChanged, this, &PruneRulesForm::readRules);
    connect(settle_, &QPushButton::clicked, this, &PruneRulesForm::acceptSuggestion);
    connect(&workspace.board, &Board::changed, this, &PruneRulesForm::offerMetrics);
    connect(&workspace.session, &Session::opened, this, &PruneRulesForm::startOver);
    connect(&workspace.prune, &PruneModel::planChanged, this, &PruneRulesForm::showDoubt);
    connect(&workspace.changes, &Changes::finished, this, [this] { isPermanent_->setChecked(false); });
    startOver();
}

PruneRulesForm::Rule PruneRulesForm::addRule(const QString& label, bool isOn, int amount, const QString& unit) {
    const Rule rule{tickBox(label, isOn), new QSpinBox};
    setName(*rule.amount, label);
    rule.amount->setRange(1, 99'999'999);
    rule.amount->setValue(amount);
    rule.amount->setSuffix(unit);
    rule.amount->setAlignment(Qt::AlignRight);
    rule.amount->setEnabled(isOn);
    rule.amount->setFixedWidth(fontMetrics().horizontalAdvance("10000 steps") + 34);
    column_->addLayout(controlRow({rule.isOn, rule.amount}, rule.isOn));
    connect(rule.isOn, &QCheckBox::toggled, rule.amount, &QWidget::setEnabled);
    connect(rule.isOn, &QCheckBox::toggled, this, &PruneRulesForm::readRules);
    connect(rule.amount, &QSpinBox::valueChanged, this, &PruneRulesForm::readRules);
    return rule;
}

QWidget* PruneRulesForm::makeAdvanced() {
    setName(*patterns_, tr("Name pattern"));
    patterns_->setPlaceholderText(tr("Name pattern: net_{epoch}.pt"));
    patterns_->setToolTip(
        tr("What the numbers in names mean. {epoch} and {step} are counters, and any other field is a metric. "
           "A semicolon separates patterns."));
    patterns_->setClearButtonEnabled(true);
    isPermanent_->setToolTip(tr("With no trash and no undo"));
    connect(patterns_, &QLineEdit::textChanged, this, &PruneRulesForm::readRules);
    connect(mode_, &QComboBox::currentIndexChanged, this, &PruneRulesForm::readRules);
    connect(removesDamaged_, &QCheckBox::toggled, this, &PruneRulesForm::readRules);
    connect(isPermanent_, &QCheckBox::toggled, this, &PruneRulesForm::permanenceChanged);
    auto* advanced = new QWidget;
    QBoxLayout* layout = panelLayout(*advanced, 6);
    for (QWidget* control : std::initializer_list<QWidget*>{mode_, patterns_, removesDamaged_, isPermanent_})
        layout->addWidget(control);
    return advanced;
}

bool PruneRulesForm::isPermanent() const {
    return isPermanent_->isChecked();
}

/// What was said about one folder's runs would be wrong for another's.
void PruneRulesForm::startOver() {
    chosenMetric_.clear();
    mode_->setCurrentIndex(0);
    patterns_->clear();
    removesDamaged_->setChecked(false);
    isPermanent_->setChecked(false);
    offerMetrics();
    readRules();
}

void PruneRulesForm::offerMetrics() {
    const Standings& standings = workspace_.board.standings();
    metrics_ = standings.metrics;
    metrics_.resize(std::min(metrics_.size(), mostMetrics));
    if (!chosenMetric_.empty() && std::ranges::count(metrics_, chosenMetric_) == 0)
        metrics_.push_back(chosenMetric_);
    const bool hasOneMonitor =
        !standings.hasOtherMonitors && !standings.metric.empty() && standings.query.metric.empty();
    QStringList choices{hasOneMonitor ? tr("by %1, as monitored").arg(toQt(standings.metric).left(100))
                                      : tr("by each run's own metric")};
    for (const std::string& metric : metrics_)
        choices << tr("by %1").arg(toQt(metric).left(100));
    setChoices(*metric_, choices,
               chosenMetric_.empty()
                   ? 0
                   : static_cast<int>(std::ranges::find(metrics_, chosenMetric_) - metrics_.begin()) + 1);
}

void PruneRulesForm::readRules() {
    const auto amountOf = [](const Rule& rule) {
        return rule.isOn->isChecked() ? std::optional(rule.amount->value()) : std::nullopt;
    };
    PruneRules rules{amountOf(best_), amountOf(last_), amountOf(every_)};
    if (const auto hours = amountOf(within_))
        rules.keepWithin = std::chrono::hours(*hours);
    rules.ranking.metric = chosenMetric_;
    if (mode_->currentIndex() > 0)
        rules.ranking.mode = mode_->currentIndex() == 1 ? Mode::Min : Mode::Max;
    rules.slims = fate_->currentIndex() == 1;
    rules.removesDamaged = removesDamaged_->isChecked();
    badPattern_.clear();
    try {
        for (const QString& text : patterns_->text().split(';')) {
            if (!text.trimmed().isEmpty())
                rules.ranking.patterns.emplace_back(text.trimmed().toStdString());
        }
    } catch (const Error& error) {
        // Without rules there is no plan, so none can be confirmed while the pattern is half typed.
        badPattern_ = toQt(error.what());
        rules = {};
    }
    workspace_.prune.setRules(std::move(rules));
}

void PruneRulesForm::showDoubt() {
    const PruneModel::Plan* plan = workspace_.prune.current();
    const std::vector<Doubt> doubts = plan != nullptr ? plan->decisions.doubts() : std::vector<Doubt>();
    doubt_ = doubts.empty() ? Doubt() : doubts.front();
    QString advice;
    if (doubt_.remedy == Remedy::Mode)
        advice = tr(" Choose a direction under Advanced.");
    else if (doubt_.remedy == Remedy::Pattern)
        advice = tr(" If they are saves of one model, give a name pattern under Advanced.");
    showText(*doubtText_,
             doubts.empty()
                 ? QString()
                 : tr("Some stay for lack of evidence: %1.%2").arg(toQt(shortened(doubt_.cause, 300)), advice));
    const QString verb = doubt_.remedy == Remedy::Metric ? tr("Rank by %1") : tr("Use %1");
    settle_->setText(verb.arg(toQt(shortened(doubt_.example, 30)).replace('&', "&&")));
    settle_->setAccessibleName(settle_->text());
    settle_->setVisible(!doubt_.example.empty() &&
                        (doubt_.remedy == Remedy::Metric || doubt_.remedy == Remedy::Pattern));
    if (plan != nullptr && !plan->hasTrash)
        advanced_->setChecked(true);
}

void PruneRulesForm::acceptSuggestion() {
    if (doubt_.remedy == Remedy::Metric) {
        chosenMetric_ = doubt_.example;
        offerMetrics();
        return readRules();
    }
    advanced_->setChecked(true);
    const QString given = patterns_->text().trimmed();
    patterns_->setText((given.isEmpty() ? "" : given + "; ") + toQt(doubt_.example));
}

} // namespace cairn
