"""Finds the sensors' topics in the ROS graph, and subscribes with the QoS that their publishers offer."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from cap3d_core.render.messages import OBJECTS_TYPE
from cap3d_core.sensors import topics as names
from cap3d_core.sensors.feed import Warnings
from cap3d_core.sensors.settings import SensorSettings
from cap3d_ros.messages import message_class

_SENSOR_TYPES = (names.CLOUD, names.IMAGE, names.COMPRESSED_IMAGE, names.CAMERA_INFO, names.TRANSFORMS, names.ODOMETRY)
#: As in tf2: transforms are small, and come in bursts from many publishers.
_TRANSFORMS_DEPTH = 100
_Policies = tuple[ReliabilityPolicy, DurabilityPolicy]

log = logging.getLogger(__name__)


def published_topics(node: Node, warnings: Warnings) -> dict[str, str]:
    """{topic: type} of what sensors publish now. A topic that is remapped away, or a node's own output, is left out."""
    own = {publisher.topic_name for publisher in node.publishers} - {node.resolve_topic_name("/tf_static")}
    topics = {}
    for topic, kinds in node.get_topic_names_and_types():
        kind = next((kind for kind in kinds if kind in (*_SENSOR_TYPES, OBJECTS_TYPE)), None)
        if kind is None or topic in own or node.resolve_topic_name(topic) != topic or not node.count_publishers(topic):
            continue
        if message_class(kind):
            topics[topic] = kind
        else:
            warnings.once(kind, f"{topic} is ignored: install {kind.partition('/')[0]} to read it")
    outputs = {node.resolve_topic_name("~/objects", only_expand=True): OBJECTS_TYPE}
    return names.without_own_outputs(topics | outputs)


def own_topics(topics: Mapping[str, str], namespace: str, settings: SensorSettings) -> dict[str, str] | None:
    """Those of one robot among several: None unless the namespace has a LiDAR of its own."""
    prefix = namespace.rstrip("/") + "/"
    if not any(topic.startswith(prefix) for topic in settings.clouds or names.of_type(topics, names.CLOUD)):
        return None
    shared = {"/tf", "/tf_static", *settings.clouds, *settings.cameras}
    shared |= {names.info_topic(camera, topics) for camera in settings.cameras}
    return {topic: kind for topic, kind in topics.items() if topic.startswith(prefix) or topic in shared}


def matching_policies(topic: str, offers: Collection[QoSProfile]) -> set[_Policies]:
    """The strongest that all publishers meet. Best effort loses large messages, but a mismatch loses them all."""
    reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    latched = [offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers]
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    policies = {(reliability, DurabilityPolicy.TRANSIENT_LOCAL if all(latched) else DurabilityPolicy.VOLATILE)}
    if names.is_static(topic) and any(latched):
        # One publisher that does not latch must not cost the links of the others. Hearing a link twice does no harm.
        policies.add((ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL))
    return policies


class Subscriptions:
    def __init__(self, node: Node, callback: Callable[[str, Any], None], depth: int) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        self._open: dict[str, dict[_Policies, Subscription]] = {}

    def follow(self, topics: Mapping[str, str]) -> None:
        """Subscribe to {topic: type}, and again to any topic whose publishers now offer another QoS."""
        for topic, kind in topics.items():
            offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
            if not offers:
                continue
            wanted, current = matching_policies(topic, offers), self._open.setdefault(topic, {})
            for policies in current.keys() - wanted:
                self._node.destroy_subscription(current.pop(policies))
            for policies in wanted - current.keys():
                current[policies] = self._subscribe(topic, kind, *policies)

    def close(self) -> None:
        for subscriptions in self._open.values():
            for subscription in subscriptions.values():
                self._node.destroy_subscription(subscription)
        self._open.clear()

    def _subscribe(self, topic: str, kind: str, reliability: Any, durability: Any) -> Subscription:
        log.info("reading %s (%s)", topic, reliability.name.lower().replace("_", " "))
        depth = _TRANSFORMS_DEPTH if kind == names.TRANSFORMS else self._depth
        return self._node.create_subscription(
            message_class(kind),
            topic,
            partial(self._callback, topic),
            QoSProfile(depth=depth, reliability=reliability, durability=durability),
            # The default handlers only warn of a QoS mismatch, and double the executor's time for every message.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
