"""What a planner can ask a node, and the answer to each question. `_observer.py` answers them.

An answer that comes from each runtime or daemon is a dict by the daemon's id.
"""

from typing import Dict, List, Literal, Optional, Protocol, TypedDict, Union, overload

from .changes import ListedChange, UnreadableChange
from .daemons import DaemonFacts, StoredImage
from .images import CopiesAnswer, CopiesQuestion, ImagesAnswer, ImagesQuestion
from .membership import Identity, IdentityQuestion, TenantsAnswer, TenantsQuestion
from .network import PodNetworkFacts
from .pods import PodTrial, RecurringLines, TrialResult, UnsteadyUnits
from .probes import FinishedProbe, ProbeSpec
from .pulls import MissingImage, PullCheck, PullResult, Reach
from .sandbox_parts import (
    PathsAnswer,
    PathsQuestion,
    ProgramsAnswer,
    ProgramsQuestion,
    ReservationsAnswer,
    ReservationsQuestion,
)
from .startup import StateAnswer, StateChecks, Troubles


class AddressesQuestion(TypedDict):
    type: Literal["addresses"]
    name: str


AddressesAnswer = List[str]  # empty on a node with neither Docker nor CRI-O


class CertificatesQuestion(TypedDict):
    type: Literal["certificates"]
    paths: List[
        str
    ]  # patterns of files and directories, or the p11-kit names of `_trust_store/contents.py`


CertificatesAnswer = Dict[str, List[str]]  # by file, the SHA-256 of each certificate


class ChangesQuestion(TypedDict):
    type: Literal["changes"]
    change: Optional[str]  # the one whose entries are wanted in full


ChangesAnswer = List[Union[ListedChange, UnreadableChange]]  # oldest first


class _CommandQuestion(TypedDict):
    type: Literal["command"]
    argv: List[str]  # a command that only reads


class CommandQuestion(_CommandQuestion, total=False):
    input: str  # for its standard input


class CommandAnswer(TypedDict):
    rc: int
    stdout: str
    stderr: str


class ImageQuestion(TypedDict):
    type: Literal["image"]
    image: str


ImageAnswer = Dict[str, Optional[StoredImage]]


class _LogQuestion(TypedDict):
    type: Literal["log"]
    pattern: str
    seconds: int  # how far back to look


class LogQuestion(_LogQuestion, total=False):
    since_start: bool  # leave out what an earlier process logged


LogAnswer = Dict[str, List[str]]


class PodNetworkQuestion(TypedDict):
    type: Literal["pod_network"]
    ranges: List[str]  # a namespace made by hand counts as a pod if it is within these


class PodTrialQuestion(PodTrial):
    type: Literal["pod_trial"]


class _ProbeQuestion(TypedDict):
    type: Literal["probe"]
    spec: ProbeSpec


class ProbeQuestion(_ProbeQuestion, total=False):
    env: Dict[str, str]  # without it, the probe is made with each running runtime's variables
    then: Dict[str, ProbeSpec]  # by the code of a failure, a probe that is worth making after it


ProbeAnswer = List[FinishedProbe]


class ProgramQuestion(TypedDict):
    type: Literal["program"]
    name: str


ProgramAnswer = Optional[str]  # its path


class PullQuestion(TypedDict):
    """Has the runtime really pull an image, and remove it again if it was not there."""

    type: Literal["pull"]
    check: PullCheck


class FileMatch(TypedDict):
    name: str
    directory: str  # a regular expression, as is `content`
    content: str


class _ReachQuestion(MissingImage):
    type: Literal["reach"]


class ReachQuestion(_ReachQuestion, total=False):
    unless_stored: str  # a runtime that has this image is not asked
    unless_file: FileMatch  # nobody is asked if a file that was read ahead matches


ReachAnswer = Dict[str, Reach]


class RecurringQuestion(TypedDict):
    """Asks for the lines that kubelets have logged lately, and still log."""

    type: Literal["recurring"]
    pattern: str


class RunningImagesQuestion(TypedDict):
    type: Literal["running_images"]
    since: float  # only containers made after this time count


ImageUsers = Dict[str, List[str]]  # by image name, the pods or containers that run it
RunningImagesAnswer = Dict[str, Optional[ImageUsers]]  # None if the runtime does not tell


class ServiceQuestion(TypedDict):
    type: Literal["service"]
    name: str
    offline: bool


ServiceAnswer = Optional[DaemonFacts]


class StateQuestion(StateChecks):
    type: Literal["state"]


class TroublesQuestion(TypedDict):
    type: Literal["troubles"]


class UnsteadyQuestion(TypedDict):
    type: Literal["unsteady"]


# The answers to these stay the same unless someone changes the node.
StableQuestion = Union[
    CertificatesQuestion, ChangesQuestion, ImageQuestion, PodNetworkQuestion, ProgramQuestion
]
Question = Union[
    StableQuestion,
    AddressesQuestion,
    CommandQuestion,
    CopiesQuestion,
    IdentityQuestion,
    ImagesQuestion,
    LogQuestion,
    PathsQuestion,
    PodTrialQuestion,
    ProbeQuestion,
    ProgramsQuestion,
    PullQuestion,
    ReachQuestion,
    RecurringQuestion,
    ReservationsQuestion,
    RunningImagesQuestion,
    ServiceQuestion,
    StateQuestion,
    TenantsQuestion,
    TroublesQuestion,
    UnsteadyQuestion,
]
Answer = Union[
    AddressesAnswer,
    CertificatesAnswer,
    ChangesAnswer,
    CommandAnswer,
    CopiesAnswer,
    Identity,
    ImageAnswer,
    ImagesAnswer,
    LogAnswer,
    PathsAnswer,
    PodNetworkFacts,
    ProbeAnswer,
    ProgramAnswer,
    ProgramsAnswer,
    PullResult,
    ReachAnswer,
    ReservationsAnswer,
    RunningImagesAnswer,
    ServiceAnswer,
    StateAnswer,
    TenantsAnswer,
    TrialResult,
    Troubles,
    UnsteadyUnits,
]

# For checks at run time. `Ask` says the same to mypy.
ANSWER_TYPES: Dict[str, object] = {
    "addresses": AddressesAnswer,
    "certificates": CertificatesAnswer,
    "changes": ChangesAnswer,
    "command": CommandAnswer,
    "identity": Identity,
    "image": ImageAnswer,
    "image_copies": CopiesAnswer,
    "images": ImagesAnswer,
    "log": LogAnswer,
    "paths": PathsAnswer,
    "pod_network": PodNetworkFacts,
    "pod_trial": TrialResult,
    "probe": ProbeAnswer,
    "program": ProgramAnswer,
    "programs": ProgramsAnswer,
    "pull": PullResult,
    "reach": ReachAnswer,
    "recurring": RecurringLines,
    "reservations": ReservationsAnswer,
    "running_images": RunningImagesAnswer,
    "service": ServiceAnswer,
    "state": StateAnswer,
    "tenants": TenantsAnswer,
    "troubles": Troubles,
    "unsteady": UnsteadyUnits,
}


class Ask(Protocol):
    """A function that returns the answer to a question."""

    @overload
    def __call__(self, question: AddressesQuestion) -> AddressesAnswer: ...
    @overload
    def __call__(self, question: CertificatesQuestion) -> CertificatesAnswer: ...
    @overload
    def __call__(self, question: ChangesQuestion) -> ChangesAnswer: ...
    @overload
    def __call__(self, question: CommandQuestion) -> CommandAnswer: ...
    @overload
    def __call__(self, question: IdentityQuestion) -> Identity: ...
    @overload
    def __call__(self, question: TenantsQuestion) -> TenantsAnswer: ...
    @overload
    def __call__(self, question: ImageQuestion) -> ImageAnswer: ...
    @overload
    def __call__(self, question: ImagesQuestion) -> ImagesAnswer: ...
    @overload
    def __call__(self, question: CopiesQuestion) -> CopiesAnswer: ...
    @overload
    def __call__(self, question: LogQuestion) -> LogAnswer: ...
    @overload
    def __call__(self, question: PodNetworkQuestion) -> PodNetworkFacts: ...
    @overload
    def __call__(self, question: ProbeQuestion) -> ProbeAnswer: ...
    @overload
    def __call__(self, question: ProgramQuestion) -> ProgramAnswer: ...
    @overload
    def __call__(self, question: PullQuestion) -> PullResult: ...
    @overload
    def __call__(self, question: ReachQuestion) -> ReachAnswer: ...
    @overload
    def __call__(self, question: RunningImagesQuestion) -> RunningImagesAnswer: ...
    @overload
    def __call__(self, question: ServiceQuestion) -> ServiceAnswer: ...
    @overload
    def __call__(self, question: PathsQuestion) -> PathsAnswer: ...
    @overload
    def __call__(self, question: ProgramsQuestion) -> ProgramsAnswer: ...
    @overload
    def __call__(self, question: ReservationsQuestion) -> ReservationsAnswer: ...
    @overload
    def __call__(self, question: StateQuestion) -> StateAnswer: ...
    @overload
    def __call__(self, question: TroublesQuestion) -> Troubles: ...
    @overload
    def __call__(self, question: PodTrialQuestion) -> TrialResult: ...
    @overload
    def __call__(self, question: RecurringQuestion) -> RecurringLines: ...
    @overload
    def __call__(self, question: UnsteadyQuestion) -> UnsteadyUnits: ...
