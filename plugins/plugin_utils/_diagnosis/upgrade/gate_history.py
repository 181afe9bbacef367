"""When each feature gate was locked or removed. A kubelet that is given such a one exits."""

from __future__ import annotations

from ..._core.versions import Version

_REMOVED: dict[Version, str] = {
    (1, 18): """
        CustomResourceDefaulting CustomResourcePublishOpenAPI CustomResourceSubresources
        CustomResourceValidation CustomResourceWebhookConversion PodPriority
        ResourceQuotaScopeSelectors ScheduleDaemonSetPods TaintNodesByCondition
    """,
    (1, 20): """
        DefaultIngressClass DynamicAuditing PodShareProcessNamespace ResourceLimitsPriorityFunction
        ServiceLoadBalancerFinalizer SupportIPVSProxyMode TaintBasedEvictions
        VolumeSubpathEnvExpansion
    """,
    (1, 21): """
        AttachVolumeLimit BlockVolume CSIBlockVolume CSIDriverRegistry CSIMigrationAWSComplete
        CSIMigrationAzureDiskComplete CSIMigrationAzureFileComplete CSIMigrationGCEComplete
        CSIMigrationOpenStackComplete CSINodeInfo EvenPodsSpread HyperVContainer
        RotateKubeletClientCertificate TokenRequest TokenRequestProjection VolumePVCDataSource
        WindowsGMSA WindowsRunAsUserName
    """,
    (1, 22): """
        BalanceAttachedNodeVolumes CRIContainerLogRotation CSIMigrationvSphereComplete
        ExternalPolicyForExternalIP LegacyNodeRoleBehavior NodeDisruptionExclusion RootCAConfigMap
        RunAsGroup SCTPSupport ServiceAppProtocol ServiceNodeExclusion ServiceTopology
        VolumeSnapshotDataSource
    """,
    (1, 23): """
        AllowInsecureBackendProxy BoundServiceAccountTokenVolume CronJobControllerV2 NodeLease
        ServiceAccountIssuerDiscovery StartupProbe SupportNodePidsLimit SupportPodPidsLimit Sysctls
    """,
    (1, 24): """
        HugePageStorageMediumSize ImmutableEphemeralVolumes NamespaceDefaultLabelName RuntimeClass
        SetHostnameAsFQDN StreamingProxyRedirects ValidateProxyRedirects WarningHeaders
        csiMigrationRBD
    """,
    (1, 25): """
        CSIServiceAccountToken CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy EndpointSlice
        EndpointSliceNodeName EndpointSliceProxying GenericEphemeralVolume IPv6DualStack
        IngressClassNamespacedParams PodDisruptionBudget SelectorIndex StorageObjectInUseProtection
        TTLAfterFinished VolumeSubpath WindowsEndpointSliceProxying
    """,
    (1, 26): """
        CSIMigrationOpenStack CSRDuration DefaultPodTopologySpread DynamicKubeletConfig IndexedJob
        NonPreemptingPriority PodAffinityNamespaceSelector PodOverhead PreferNominatedNode
        ServiceLBNodePortControl ServiceLoadBalancerClass SuspendJob
    """,
    (1, 27): """
        CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk
        ControllerManagerLeaderMigration DaemonSetUpdateSurge EphemeralContainers ExpandCSIVolumes
        ExpandInUsePersistentVolumes ExpandPersistentVolumes IdentifyPodOS
        LocalStorageCapacityIsolation NetworkPolicyEndPort StatefulSetMinReadySeconds
    """,
    (1, 28): """
        AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver DevicePlugins
        DisableAcceleratorUsageMetrics DryRun EndpointSliceTerminatingCondition
        KubeletCredentialProviders MixedProtocolLBService NetworkPolicyStatus PodHasNetworkCondition
        PodSecurity ServiceIPStaticSubrange ServiceInternalTrafficPolicy
        UserNamespacesStatelessPodsSupport WindowsHostProcessContainers
    """,
    (1, 29): """
        CSIMigrationvSphere CronJobTimeZone DownwardAPIHugePages GRPCContainerProbe
        JobMutableNodeSchedulingDirectives JobTrackingWithFinalizers
        LegacyServiceAccountTokenNoAutoGeneration MultiCIDRRangeAllocator OpenAPIV3
        ProbeTerminationGracePeriod RetroactiveDefaultStorageClass SeccompDefault TopologyManager
    """,
    (1, 30): """
        APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig
        ExperimentalHostUserNamespaceDefaulting IPTablesOwnershipCleanup KubeletPodResources
        KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking MinimizeIPTablesRestore
        ProxyTerminatingEndpoints RemoveSelfLink SecurityContextDeny
    """,
    (1, 31): """
        APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret
        CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates
        InTreePluginAWSUnregister InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister
        InTreePluginGCEUnregister InTreePluginOpenStackUnregister InTreePluginRBDUnregister
        InTreePluginvSphereUnregister JobReadyPods ReadWriteOncePod ServiceNodePortStaticSubrange
        SkipReadOnlyValidationGCE
    """,
    (1, 32): """
        CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF
        LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread
        NewVolumeManagerReconstruction NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply
        ServerSideFieldValidation StableLoadBalancerNodeSet ValidatingAdmissionPolicy
        ZeroLimitedNominalConcurrencyShares
    """,
    (1, 33): """
        APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor
        AppArmorFields CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders
        EfficientWatchResumption JobPodFailurePolicy KubeProxyDrainingTerminatingNodes
        PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime RemainingItemCount
        VolumeCapacityPriority WatchBookmark
    """,
    (1, 34): """
        DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions
        StatefulSetStartOrdinal
    """,
    (1, 35): """
        AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode
        PodIndexLabel ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC
        StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks
        UserNamespacesPodSecurityStandards
    """,
}
_LOCKED_ON: dict[Version, str] = {
    (1, 17): """
        AttachVolumeLimit CSINodeInfo CustomResourceDefaulting CustomResourcePublishOpenAPI
        CustomResourceSubresources CustomResourceValidation CustomResourceWebhookConversion
        NodeLease PodPriority PodShareProcessNamespace ResourceQuotaScopeSelectors
        ScheduleDaemonSetPods ServiceLoadBalancerFinalizer TaintNodesByCondition
        VolumeSubpathEnvExpansion WatchBookmark
    """,
    (1, 18): """
        BlockVolume CSIBlockVolume CSIDriverRegistry TaintBasedEvictions VolumePVCDataSource
        WindowsGMSA WindowsRunAsUserName
    """,
    (1, 20): """
        EvenPodsSpread ExternalPolicyForExternalIP RotateKubeletClientCertificate RuntimeClass
        SCTPSupport SelectorIndex ServiceAppProtocol StartupProbe SupportNodePidsLimit
        SupportPodPidsLimit TokenRequest TokenRequestProjection VolumeSnapshotDataSource
    """,
    (1, 21): """
        AllowInsecureBackendProxy CRIContainerLogRotation EndpointSlice EndpointSliceNodeName
        ImmutableEphemeralVolumes NodeDisruptionExclusion PodDisruptionBudget RootCAConfigMap
        RunAsGroup ServiceAccountIssuerDiscovery ServiceNodeExclusion Sysctls
    """,
    (1, 22): """
        BoundServiceAccountTokenVolume CSIServiceAccountToken CronJobControllerV2
        EndpointSliceProxying HugePageStorageMediumSize NamespaceDefaultLabelName SetHostnameAsFQDN
        WarningHeaders WindowsEndpointSliceProxying
    """,
    (1, 23): """
        CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy GenericEphemeralVolume IPv6DualStack
        IngressClassNamespacedParams StorageObjectInUseProtection TTLAfterFinished VolumeSubpath
    """,
    (1, 24): """
        CSIMigrationOpenStack CSIStorageCapacity CSRDuration ControllerManagerLeaderMigration
        DefaultPodTopologySpread EfficientWatchResumption IndexedJob NonPreemptingPriority
        PodAffinityNamespaceSelector PodOverhead PreferNominatedNode RemoveSelfLink
        ServiceLBNodePortControl ServiceLoadBalancerClass SuspendJob
    """,
    (1, 25): """
        CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk CSIMigrationGCE
        DaemonSetUpdateSurge DisableAcceleratorUsageMetrics EphemeralContainers IdentifyPodOS
        LocalStorageCapacityIsolation NetworkPolicyEndPort PodSecurity StatefulSetMinReadySeconds
    """,
    (1, 26): """
        CPUManager DelegateFSGroupToCSIDriver DevicePlugins DryRun EndpointSliceTerminatingCondition
        JobTrackingWithFinalizers KubeletCredentialProviders MixedProtocolLBService
        ServiceIPStaticSubrange ServiceInternalTrafficPolicy WindowsHostProcessContainers
    """,
    (1, 27): """
        AdvancedAuditing CSIMigrationAzureFile CSIMigrationvSphere CronJobTimeZone
        DownwardAPIHugePages GRPCContainerProbe JobMutableNodeSchedulingDirectives
        LegacyServiceAccountTokenNoAutoGeneration OpenAPIV3 SeccompDefault ServerSideFieldValidation
        TopologyManager
    """,
    (1, 28): """
        APISelfSubjectReview ExpandedDNSConfig IPTablesOwnershipCleanup KubeletPodResources
        KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking MinimizeIPTablesRestore
        NodeOutOfServiceVolumeDetach ProbeTerminationGracePeriod ProxyTerminatingEndpoints
        RetroactiveDefaultStorageClass
    """,
    (1, 29): """
        APIListChunking APIPriorityAndFairness CSINodeExpandSecret
        CustomResourceValidationExpressions JobReadyPods KMSv2 KMSv2KDF ReadWriteOncePod
        RemainingItemCount ServerSideApply ServiceNodePortStaticSubrange
    """,
    (1, 30): """
        AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint CloudDualStackNodeIPs
        HPAContainerMetrics LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread
        NewVolumeManagerReconstruction PodHostIPs PodSchedulingReadiness StableLoadBalancerNodeSet
        ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares
    """,
    (1, 31): """
        AppArmor AppArmorFields DevicePluginCDIDevices DisableCloudProviders
        DisableKubeletCloudCredentialProviders ElasticIndexedJob JobPodFailurePolicy
        KubeProxyDrainingTerminatingNodes LogarithmicScaleDown PDBUnhealthyPodEvictionPolicy
        PersistentVolumeLastPhaseTransitionTime PodDisruptionConditions StatefulSetStartOrdinal
    """,
    (1, 32): """
        ComponentSLIs CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode
        MemoryManager PodIndexLabel RetryGenerateName ServiceAccountTokenJTI
        ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo
        SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
        StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration
    """,
    (1, 33): """
        AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting
        CSIMigrationPortworx HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy
        MatchLabelKeysInPodAffinity NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread
        RecursiveReadOnlyMounts ServiceAccountTokenNodeBinding ServiceTrafficDistribution
        SidecarContainers TopologyAwareHints
    """,
    (1, 34): """
        APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors
        AuthorizeWithSelectors ConsistentListFromCache JobPodReplacementPolicy
        KubeletCgroupDriverFromCRI KubeletTracing MultiCIDRServiceAllocator NodeSwap
        OrderedNamespaceDeletion PodLifecycleSleepAction PodLifecycleSleepActionAllowZero
        RecoverVolumeExpansionFailure RelaxedDNSSearchValidation
        RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization
        SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON
        StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR
        WinOverlay
    """,
    (1, 35): """
        AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation
        ExecProbeTimeout ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy
        PodObservedGenerationTracking PreferSameTrafficDistribution SupplementalGroupsPolicy
        SystemdWatchdog
    """,
}
_LOCKED_OFF: dict[Version, str] = {
    (1, 21): "LegacyNodeRoleBehavior",
    (1, 28): "ExperimentalHostUserNamespaceDefaulting",
    (1, 32): "AllowServiceLBStatusOnNonLB",
    (1, 33): "WatchFromStorageWithoutResourceVersion",
    (1, 35): "AllowOverwriteTerminationGracePeriodSeconds",
}

REMOVED_IN = {gate: since for since, gates in _REMOVED.items() for gate in gates.split()}
# For each gate, the first version that takes only one value, and that value.
LOCKED = {
    gate: (since, value)
    for value, table in ((True, _LOCKED_ON), (False, _LOCKED_OFF))
    for since, gates in table.items()
    for gate in gates.split()
}
